"""The actor that keeps the store in sync with its team. No request waits for it, or for the network.

A team's folder is polled. A database is listened to: a sync follows each notification and each local change.
The sync runs on a worker thread and reaches the store a page at a time, through the same queue as any
client's writes. While the team is out of reach, it is retried with back-off.
"""

import logging
import os
import random
from functools import partial
from typing import TYPE_CHECKING, Any

import trio

from ctx_actors.feature import FeatureActor, ServiceContext, poll_delay
from ctx_actors.mailbox import Latest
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
from ctx_runtime.store.index.reader import LAST_CHANGE
from ctx_runtime.store.project import Project
from ctx_runtime.team import folder
from ctx_runtime.team.connection import Team, connection, connection_or_none, password_of

if TYPE_CHECKING:
    from ctx_actors.team.space import Space

log = logging.getLogger(__name__)

# How often the store is asked whether it has changed.
_POLL_SECONDS = 1.0
# A sync runs at least this often, since a connection pooler may drop notifications.
_UNPROMPTED_SECONDS = 60
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 30
_USER_WAKE_SECONDS = 300


class TeamSyncer(FeatureActor):
    name = "team-syncer"
    problem_key = "teamProblem"

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        self._team = Latest[Team | None](None)
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def poll(self) -> None:
        try:
            self._team.set(connection(self.project))
        except CtxError as error:
            self._team.set(None)
            self.problem.report(error)

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        async with trio.open_nursery() as nursery:
            if not self.service.is_user_service:
                nursery.start_soon(_keep_waking_the_users_service)
            await self._team.follow(self._sync_with_retries)

    async def _sync_with_retries(self, team: Team | None) -> None:
        self._recovered()
        while team:
            try:
                await (self._follow_folder(team) if team.folder else self._follow_database(team))
            except (CtxError, OSError) as error:
                self.problem.report(error)
            # With jitter, so that the clients of a database that comes back do not all reconnect at once.
            await trio.sleep(self._retry_seconds * random.uniform(0.5, 1))
            self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)

    async def _follow_folder(self, team: Team) -> None:
        seen: object = None
        while True:
            began = trio.current_time()
            current = await self.dispatcher.read(folder.signature)
            delay = poll_delay(trio.current_time() - began)
            if current != seen:
                await trio.to_thread.run_sync(sync_folder, self._call, team, abandon_on_cancel=True)
                self._recovered()
            seen = current
            await trio.sleep(delay)

    async def _follow_database(self, team: Team) -> None:
        space = await trio.to_thread.run_sync(self._connect, team, abandon_on_cancel=True)
        sync = partial(DatabaseSync, self._call, team, space)
        with space.session:
            while True:
                changed = await self._last_change()
                await trio.to_thread.run_sync(sync().run, abandon_on_cancel=True)
                self._recovered()
                await self._wait_for_changes(space, changed)

    def _connect(self, team: Team) -> "Space":
        from ctx_actors.team.session import DatabaseSession
        from ctx_actors.team.space import Space

        session = DatabaseSession(team.url or "", password_of(self.project.layout, team))
        try:
            # Before the first pull, so that no change can fall between the two.
            (space := Space(session, team.project)).listen()
        except BaseException:
            session.close()
            raise
        return space

    async def _wait_for_changes(self, space: "Space", changed: object) -> None:
        with trio.move_on_after(_UNPROMPTED_SECONDS):
            while not space.session.was_notified() and await self._last_change() == changed:
                with trio.move_on_after(_POLL_SECONDS):
                    await trio.lowlevel.wait_readable(space.session.fileno())

    async def _last_change(self) -> object:
        return await self.dispatcher.read(lambda store: store.meta(LAST_CHANGE))

    def _call(self, operation: str, arguments: Json) -> Any:
        """From a worker thread. The work takes its turn with every other write."""
        wait_for_manual_sync(self.project.layout)
        root = self.project.layout.root
        caller = Origin(worktree=root, cwd=root, channel="api").caller()
        request = prepare(os.urandom(16).hex(), operation, arguments, caller)
        return trio.from_thread.run(self.dispatcher.run, request).unwrap()

    def _recovered(self) -> None:
        self.problem.clear()
        self._retry_seconds = _FIRST_RETRY_SECONDS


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
