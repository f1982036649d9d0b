"""The team syncer: keeps the store level with its team. No request ever waits for it, or for a network."""

import logging
import os
import random
from functools import partial
from typing import TYPE_CHECKING, Any

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_actors.mirror.keeper import rest_after
from ctx_actors.team.exchange import DatabaseSync, sync_folder
from ctx_actors.team.sync_lock import wait_for_manual_sync
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable
from ctx_ipc.launcher import wake, why_not_wake
from ctx_ipc.wire import RELOAD
from ctx_runtime.api.requests import Origin, prepare
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.convert import Json
from ctx_runtime.store.home import user_layout, user_place
from ctx_runtime.store.index.writer import LAST_CHANGE
from ctx_runtime.store.project import Project
from ctx_runtime.team import folder
from ctx_runtime.team.connection import Team, connection, connection_or_none, password_of

if TYPE_CHECKING:
    from ctx_actors.team.space import Space

log = logging.getLogger(__name__)

# How often the store is asked whether it has changed.
_LOOK_SECONDS = 1.0
# A pooler may pass no notification on.
_UNPROMPTED_SECONDS = 60
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 30
_USER_WAKE_SECONDS = 300


class TeamSyncer:
    def __init__(self, project: Project, dispatcher: Dispatcher) -> None:
        self._project, self._dispatcher = project, dispatcher
        self._is_the_users = os.path.realpath(project.layout.root) == os.path.realpath(user_layout().root)
        self._team = Latest[Team | None](None)
        self._retry_seconds = _FIRST_RETRY_SECONDS
        # Why the team is not level, while it is not.
        self.complaint: str | None = None

    def look(self) -> None:
        """The service calls this on each tick."""
        try:
            self._team.set(connection(self._project))
        except CtxError as error:
            self._team.set(None)
            self._complain(error)

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Follow the user's connection. A team out of reach is a complaint; faults go to the supervisor."""
        task_status.started()
        async with trio.open_nursery() as nursery:
            if not self._is_the_users:
                nursery.start_soon(_keep_waking_the_users_service)
            while True:
                team, self.complaint = self._team.value, None
                async with trio.open_nursery() as following:
                    if team:
                        following.start_soon(self._keep_level, team)
                    await self._team.differs_from(team)
                    following.cancel_scope.cancel()

    async def _keep_level(self, team: Team) -> None:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        while True:
            try:
                await (self._follow_folder(team) if team.folder else self._follow_database(team))
            except (CtxError, OSError) as error:
                self._complain(error)
            # Spread out, so that a database that comes back is not met by everyone at once.
            await trio.sleep(self._retry_seconds * random.uniform(0.5, 1))
            self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)

    async def _follow_folder(self, team: Team) -> None:
        seen: object = None
        while True:
            began = trio.current_time()
            current = await self._dispatcher.consult(folder.signature)
            rest = rest_after(trio.current_time() - began)
            if current != seen:
                await trio.to_thread.run_sync(sync_folder, self._call, team, abandon_on_cancel=True)
                self._recovered()
            seen = current
            await trio.sleep(rest)

    async def _follow_database(self, team: Team) -> None:
        space = await trio.to_thread.run_sync(self._enter, team, abandon_on_cancel=True)
        sync = partial(DatabaseSync, self._call, team, space)
        with space.session:
            while True:
                changed = await self._last_change()
                await trio.to_thread.run_sync(sync().run, abandon_on_cancel=True)
                self._recovered()
                await self._until_news(space, changed)

    def _enter(self, team: Team) -> "Space":
        from ctx_actors.team.session import DatabaseSession
        from ctx_actors.team.space import Space

        session = DatabaseSession(team.url or "", password_of(self._project.layout, team))
        try:
            # Before the first pull, so that no change can fall between the two.
            (space := Space(session, team.project)).listen()
        except BaseException:
            session.close()
            raise
        return space

    async def _until_news(self, space: "Space", changed: object) -> None:
        with trio.move_on_after(_UNPROMPTED_SECONDS):
            while not space.session.was_notified() and await self._last_change() == changed:
                with trio.move_on_after(_LOOK_SECONDS):
                    await trio.lowlevel.wait_readable(space.session.fileno())

    async def _last_change(self) -> object:
        return await self._dispatcher.consult(lambda store: store.noted(LAST_CHANGE))

    def _call(self, operation: str, arguments: Json) -> Any:
        """From a worker thread. The work takes its turn with every other write."""
        wait_for_manual_sync(self._project.layout)
        root = self._project.layout.root
        caller = Origin(worktree=root, cwd=root, channel="api").caller()
        request = prepare(os.urandom(16).hex(), operation, arguments, caller)
        return trio.from_thread.run(self._dispatcher.run, request).unwrap()

    def _recovered(self) -> None:
        self.complaint, self._retry_seconds = None, _FIRST_RETRY_SECONDS

    def _complain(self, error: Exception) -> None:
        if str(error) != self.complaint:
            log.warning("%s", error)
        self.complaint = str(error)


async def _keep_waking_the_users_service() -> None:
    """The user's own Memory is synced by their own service, which nothing else would wake on this machine."""
    while True:
        await trio.to_thread.run_sync(_wake_the_users_service, abandon_on_cancel=True)
        await trio.sleep(_USER_WAKE_SECONDS)


def _wake_the_users_service() -> None:
    layout = user_layout()
    try:
        if layout.initialized and connection_or_none(Project(layout)) and not why_not_wake(layout):
            with StoreClient(user_place(), "api", timeout=2) as client:
                client.ask_service(RELOAD)
    except Unreachable:
        wake(layout)
    except (CtxError, OSError) as error:
        log.warning("the user's Memory is not synced: %s", error)
