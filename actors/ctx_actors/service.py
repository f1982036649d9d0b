"""The service: its actors, and the order in which they start and stop.

The actors start from the store outwards: the journal writer, the rate limiter, the sources of writes, and
last the IPC server. The lease is published only then, so a client that finds a lease finds a service that is
ready.

Shutdown goes the other way, so that whatever was accepted reaches the journal:

1. Give the requests in flight a moment to be answered.
2. Stop the IPC server and every other source of writes, and close the port.
3. Apply what is left in the inbox.
4. Flush the rate limiter, and wait for the writer to commit it.
5. Stop the rate limiter and the writer. `process` then closes the store and releases the lock.

Optional features come from `ctx_runtime.base.features`, and are known here only as `FeatureActor`s.
"""

import logging
import os
import pkgutil
from functools import partial

import trio

from ctx_actors import inbox_reader
from ctx_actors.anchor_checker import check_anchors
from ctx_actors.dispatcher import Dispatcher
from ctx_actors.feature import Control, FeatureActor, ServiceContext
from ctx_actors.git_poller import poll_git
from ctx_actors.ipc_server import ServerState, serve_ipc
from ctx_actors.journal_writer import WriterState, write_journal
from ctx_actors.mailbox import Latest
from ctx_actors.rate_limiter import LimiterInputs, limit_rates
from ctx_actors.supervisor import Actor
from ctx_ipc import wire
from ctx_ipc.envelope import Envelope
from ctx_ipc.lease import Lease
from ctx_runtime.base import clock
from ctx_runtime.base.features import FEATURES
from ctx_runtime.base.settings import IDLE_EXIT
from ctx_runtime.base.system import remove_file, replace_file
from ctx_runtime.base.version import PROTOCOL, VERSION
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.operations.execution import Answer
from ctx_runtime.store.store import Store
from ctx_runtime.workspace.layout import linked_worktrees

log = logging.getLogger(__name__)

TICK_SECONDS = 2
WORKTREE_IN_USE_SECONDS = 30 * 60
_RELOAD_SECONDS = 20
_LAST_REPLIES_SECONDS = 0.5


class Service:
    def __init__(self, store: Store, listener: trio.SocketListener, *, exits_when_idle: bool) -> None:
        self.layout = store.layout
        self.stopping = trio.Event()
        self._store, self._exits_when_idle = store, exits_when_idle
        self._last_use = trio.current_time()
        # For each linked worktree, the time of its last request.
        self._linked_in_use: dict[str, float] = {}
        self._worktrees = Latest(frozenset([self.layout.root]))

        self._writer = writer = WriterState(store)
        inputs = LimiterInputs()
        self._dispatcher = Dispatcher(writer, inputs)
        self._server = server = ServerState(listener, _new_lease(self.layout.root, listener), self._handle)
        context = ServiceContext(
            store.project,
            self._dispatcher,
            inputs,
            self._worktrees,
            self._note_use,
            lambda: server.last_request_at,
        )
        self._features = _feature_actors(context)
        self._controls: dict[str, Control] = {
            wire.STATUS: self._status,
            wire.STOP: self._stop,
            wire.RELOAD: self._reload,
        }
        for feature in self._features:
            self._controls |= feature.controls

        read_inbox = partial(inbox_reader.read_inbox, self.layout, self._dispatcher, self._note_use)
        check = partial(check_anchors, self._worktrees, self._dispatcher, lambda: self._last_use)
        # In the order in which they start.
        actors = (
            Actor("journal-writer", partial(write_journal, writer), queue_depth=lambda: writer.mailbox.depth),
            Actor("rate-limiter", partial(limit_rates, inputs, writer.mailbox), queue_depth=inputs.depth),
            Actor("inbox-reader", read_inbox, essential=False),
            Actor("git-poller", partial(poll_git, self._worktrees, inputs.git), essential=False),
            Actor("anchor-checker", check, essential=False),
            *(Actor(feature.name, feature.run, essential=False) for feature in self._features),
            Actor("ipc-server", partial(serve_ipc, server), queue_depth=lambda: server.in_flight.value),
        )
        self.actors = {actor.name: actor for actor in actors}

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Serve until `stopping` is set. Raises if an essential actor cannot be kept up."""
        try:
            async with trio.open_nursery() as nursery:
                self._poll()
                for actor in self.actors.values():
                    await nursery.start(actor.supervise)
                replace_file(
                    self.layout.lease,
                    [indented_json(self._server.lease.fields)],
                    mode=0o600,
                    durable=False,
                    own=True,
                )
                remove_file(self.layout.waking)
                log.info("ctx %s is serving on port %d", VERSION, self._server.lease.port)
                task_status.started()
                log.info("stopping: %s", await self._tick_until_stopped())
                await self._shut_down()
        finally:
            self._dispatcher.close()

    async def _tick_until_stopped(self) -> str:
        """Poll the settings every few seconds, and return the reason to stop once there is one."""
        while True:
            with trio.move_on_after(TICK_SECONDS):
                await self.stopping.wait()
                return "asked to"
            if not self._store.lock.intact:
                return "the project was moved or deleted"
            if not self.layout.enabled:
                return "disabled"
            if self._server.in_flight.value or any(feature.is_busy() for feature in self._features):
                self._note_use()
            idle_limit = self._store.project.config.load()[IDLE_EXIT]
            if self._exits_when_idle and trio.current_time() - self._last_use > idle_limit:
                return "idle"
            self._poll()

    async def _shut_down(self) -> None:
        # A client that is cut off even so repeats its request by another route, under the same id.
        with trio.move_on_after(_LAST_REPLIES_SECONDS):
            while in_flight := self._server.in_flight.value:
                await self._server.in_flight.differs_from(in_flight)
        writer, limiter, *others = self.actors.values()
        for actor in reversed(others):
            await actor.stop()
        await self._server.listener.aclose()
        if self._store.lock.intact:
            try:
                await inbox_reader.drain(self.layout, self._dispatcher)
            except OSError as error:
                log.warning("the inbox is left for the next writer: %s", error)
        await self._dispatcher.flush()
        await limiter.stop()
        await writer.stop()

    async def _handle(self, envelope: Envelope) -> Answer:
        worktree = envelope.origin.worktree
        if worktree in self._linked_in_use:
            self._linked_in_use[worktree] = trio.current_time()
        elif worktree != self.layout.root and worktree in linked_worktrees(self.layout.root):
            self._linked_in_use[worktree] = trio.current_time()
            self._poll()
        if control := self._controls.get(envelope.op):
            return Answer(await control(envelope.args))
        request = envelope.request()
        self._note_use()
        answer = await self._dispatcher.run(request)
        if request.operation.kind != "read":
            for feature in self._features:
                feature.after_write()
        return answer

    def _note_use(self) -> None:
        self._last_use = trio.current_time()

    def _poll(self) -> None:
        long_ago = trio.current_time() - WORKTREE_IN_USE_SECONDS
        self._linked_in_use = {
            w: at for w, at in self._linked_in_use.items() if at > long_ago and os.path.isdir(w)
        }
        self._worktrees.set(frozenset([self.layout.root, *self._linked_in_use]))
        for feature in self._features:
            feature.poll()

    async def _status(self, _: Json) -> Json:
        problems = (
            self._store.damage,
            self._writer.problem.message,
            *(f.problem.message for f in self._features),
        )
        degraded = (
            f"{a.name} is degraded: {a.last_error}" for a in self.actors.values() if a.state == "degraded"
        )
        return {
            "running": True,
            "lease": self._server.lease.public
            | {"heartbeatAt": clock.now(), "exitsWhenIdle": self._exits_when_idle},
            "actors": {
                a.name: {
                    "state": a.state,
                    "restarts": a.restarts,
                    "queueDepth": a.queue_depth(),
                    "lastError": a.last_error,
                }
                for a in self.actors.values()
            },
            "lastHookAt": self._dispatcher.last_hook_at,
            **{key: value for feature in self._features for key, value in feature.status().items()},
            "warnings": [*dict.fromkeys(str(problem) for problem in problems if problem), *degraded],
        }

    async def _stop(self, _: Json) -> Json:
        self.stopping.set()
        return self._server.lease.public

    async def _reload(self, arguments: Json) -> Json:
        """Answer once the features have acted on the current settings."""
        if arguments.get("stay"):
            self._exits_when_idle = False
        self._poll()
        with trio.move_on_after(_RELOAD_SECONDS):
            for feature in self._features:
                if self.actors[feature.name].state == "running":
                    await feature.wait_configured()
        return {}


def _new_lease(root: str, listener: trio.SocketListener) -> Lease:
    started = clock.now()
    return Lease(
        {
            "schemaVersion": 2,
            "protocolVersion": PROTOCOL,
            "version": VERSION,
            "projectRoot": root,
            "instanceId": os.urandom(8).hex(),
            "pid": os.getpid(),
            "host": wire.HOST,
            "port": listener.socket.getsockname()[1],
            "startedAt": started,
            "heartbeatAt": started,
            "token": os.urandom(32).hex(),
            "proof": os.urandom(32).hex(),
        }
    )


def _feature_actors(context: ServiceContext) -> list[FeatureActor]:
    actors = []
    for feature in FEATURES:
        for name in feature.actors:
            kind: type[FeatureActor] = pkgutil.resolve_name("ctx_actors.{}:{}".format(*name.rsplit(".", 1)))
            if context.is_user_service or not kind.user_service_only:
                actors.append(kind(context, feature.setting))
    return actors
