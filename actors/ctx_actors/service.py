"""The service: its actors, wired together, and the order in which they start and stop."""

import logging
import os
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from ctx_actors import inbox_reader
from ctx_actors.dispatcher import Dispatcher
from ctx_actors.embedding.embedder import EmbedderState, embed_records
from ctx_actors.embedding.model_host import EMBED, MODEL_STATE, ModelHost
from ctx_actors.extraction.extractor import EXTRACT, Extractor
from ctx_actors.file_activity.observer import WatchReport, observe_files
from ctx_actors.git_poller import poll_git
from ctx_actors.ipc_server import ServerState, serve_ipc
from ctx_actors.journal_writer import WriterState, write_journal
from ctx_actors.mailbox import Latest
from ctx_actors.mirror.keeper import keep_mirror
from ctx_actors.rate_limiter import LimiterInputs, limit_rates
from ctx_actors.supervisor import Actor
from ctx_actors.team.syncer import TeamSyncer
from ctx_ipc import wire
from ctx_ipc.envelope import Envelope
from ctx_ipc.lease import Lease
from ctx_runtime.base import clock
from ctx_runtime.base.settings import FILE_ACTIVITY, IDLE_EXIT, MODEL_IDLE
from ctx_runtime.base.system import remove_file, replace_file
from ctx_runtime.base.version import PROTOCOL, VERSION
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.operations.execution import Answer
from ctx_runtime.store.home import user_layout
from ctx_runtime.store.store import Store
from ctx_runtime.workspace.layout import linked_worktrees

log = logging.getLogger(__name__)

TICK_SECONDS = 2
WORKTREE_IN_USE_SECONDS = 30 * 60
_WATCH_SECONDS = 20
_LAST_REPLIES_SECONDS = 0.5


class Service:
    def __init__(self, store: Store, listener: trio.SocketListener, *, exits_when_idle: bool) -> None:
        self.layout = store.layout
        self.stopping = trio.Event()
        self._exits_when_idle = exits_when_idle
        self._last_use = trio.current_time()
        self._linked_in_use: dict[str, float] = {}
        self._polled = Latest(frozenset([self.layout.root]))
        self._watched = Latest(frozenset[str]())
        self._watch_report = Latest(WatchReport())
        self.desk, self.inlets = WriterState(store), LimiterInputs()
        self.dispatcher = Dispatcher(self.desk, self.inlets)
        self.embedding = EmbedderState(store.project)
        self.extractor = Extractor(store.project, self.dispatcher)
        self.team = TeamSyncer(store.project, self.dispatcher)
        self.door = ServerState(listener, _new_lease(self.layout.root, listener), self._handle)
        # Requests to the service itself, by name.
        self._controls: dict[str, Callable[[Json], Awaitable[Json]]] = {
            wire.STATUS: self._status,
            wire.STOP: self._stop,
            wire.RELOAD: self._reload,
            EXTRACT: self.extractor.extract,
        }
        desk, inlets = self.desk, self.inlets
        read_inbox = partial(inbox_reader.read_inbox, self.layout, self.dispatcher, self._note_use)
        observe = partial(
            observe_files, self._watched, inlets.files, self._watch_report, lambda: self.door.asked_at
        )
        # In the order in which they start. They stop in the reverse order.
        actors = (
            Actor("journal-writer", partial(write_journal, desk), queue_depth=lambda: desk.mailbox.depth),
            Actor("rate-limiter", partial(limit_rates, inlets, desk.mailbox), queue_depth=inlets.depth),
            Actor("inbox-reader", read_inbox, essential=False),
            Actor("git-poller", partial(poll_git, self._polled, inlets.git), essential=False),
            Actor("file-observer", observe, essential=False),
            Actor("embedder", partial(embed_records, self.embedding, self.dispatcher), essential=False),
            Actor("extractor", self.extractor.run, essential=False),
            Actor("mirror-keeper", partial(keep_mirror, store.project, self.dispatcher), essential=False),
            Actor("team-syncer", self.team.run, essential=False),
            *self._model_host(),
            Actor(
                "ipc-server",
                partial(serve_ipc, self.door),
                queue_depth=lambda: self.door.requests_under_way.value,
            ),
        )
        self.actors = {actor.name: actor for actor in actors}

    def _model_host(self) -> list[Actor]:
        """Only the user's own service has one."""
        if os.path.realpath(self.layout.root) != os.path.realpath(user_layout().root):
            return []
        host = ModelHost(lambda: self.desk.store.project.config.load()[MODEL_IDLE])

        async def embed(arguments: Json) -> Json:
            self._note_use()
            return await host.embed(arguments)

        self._controls |= {EMBED: embed, MODEL_STATE: host.state}
        return [Actor("model-host", host.run, essential=False)]

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Serve until `stopping` is set. Raises if an essential actor cannot be kept up."""
        try:
            async with trio.open_nursery() as nursery:
                self._follow_settings()
                for actor in self.actors.values():
                    await nursery.start(actor.supervise)
                replace_file(
                    self.layout.lease, [indented_json(self.door.lease.fields)], mode=0o600, durable=False
                )
                remove_file(self.layout.waking)
                log.info("ctx %s is serving on port %d", VERSION, self.door.lease.port)
                task_status.started()
                log.info("stopping: %s", await self._keep_house())
                await self._wind_down()
        finally:
            self.dispatcher.close()

    async def _keep_house(self) -> str:
        """Returns the reason to stop."""
        while True:
            with trio.move_on_after(TICK_SECONDS):
                await self.stopping.wait()
                return "asked to"
            if not self.desk.store.lock.intact:
                return "the project was moved or deleted"
            if not self.layout.enabled:
                return "disabled"
            if self.door.requests_under_way.value or self.extractor.is_busy:
                self._note_use()
            idle_limit = self.desk.store.project.config.load()[IDLE_EXIT]
            if self._exits_when_idle and trio.current_time() - self._last_use > idle_limit:
                return "idle"
            self._follow_settings()

    async def _wind_down(self) -> None:
        # A client that is cut off even so repeats its request by another route, under the same id.
        with trio.move_on_after(_LAST_REPLIES_SECONDS):
            while under_way := self.door.requests_under_way.value:
                await self.door.requests_under_way.differs_from(under_way)
        writer, limiter, *others = self.actors.values()
        for actor in reversed(others):
            await actor.stop()
        await self.door.listener.aclose()
        if self.desk.store.lock.intact:
            try:
                await inbox_reader.drain(self.layout, self.dispatcher)
            except OSError as error:
                log.warning("the inbox is left for the next writer: %s", error)
        await self.dispatcher.settle()
        await limiter.stop()
        await writer.stop()

    async def _handle(self, envelope: Envelope) -> Answer:
        worktree = envelope.origin.worktree
        if worktree in self._linked_in_use:
            self._linked_in_use[worktree] = trio.current_time()
        elif worktree != self.layout.root and worktree in linked_worktrees(self.layout.root):
            self._linked_in_use[worktree] = trio.current_time()
            self._follow_settings()
        if control := self._controls.get(envelope.op):
            return Answer(await control(envelope.args))
        request = envelope.request()
        self._note_use()
        answer = await self.dispatcher.run(request)
        if request.operation.kind != "read":
            self.embedding.notify()
        return answer

    def _note_use(self) -> None:
        self._last_use = trio.current_time()

    def _follow_settings(self) -> None:
        long_ago = trio.current_time() - WORKTREE_IN_USE_SECONDS
        self._linked_in_use = {
            w: at for w, at in self._linked_in_use.items() if at > long_ago and os.path.isdir(w)
        }
        in_use = frozenset([self.layout.root, *self._linked_in_use])
        self.embedding.poll()
        self.extractor.look()
        self.team.look()
        self._polled.set(in_use)
        self._watched.set(in_use if self.desk.store.project.config.load()[FILE_ACTIVITY] else frozenset())

    async def _status(self, _: Json) -> Json:
        watching = self._watch_report.value
        troubles = (
            self.desk.store.damage,
            self.desk.complaint,
            self.embedding.problem,
            self.extractor.complaint,
            self.team.complaint,
        )
        degraded = (
            f"{a.name} is degraded: {a.last_error}" for a in self.actors.values() if a.state == "degraded"
        )
        return {
            "running": True,
            "lease": self.door.lease.public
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
            "watcher": {"mode": watching.mode, "folders": watching.folders, "reason": watching.reason},
            "semanticProblem": self.embedding.problem,
            "extractionProblem": self.extractor.complaint,
            "teamProblem": self.team.complaint,
            "warnings": [*dict.fromkeys(str(trouble) for trouble in troubles if trouble), *degraded],
        }

    async def _stop(self, _: Json) -> Json:
        self.stopping.set()
        return self.door.lease.public

    async def _reload(self, arguments: Json) -> Json:
        """Answers once the watches and the vectors are as the settings say."""
        if arguments.get("stay"):
            self._exits_when_idle = False
        self._follow_settings()
        with trio.move_on_after(_WATCH_SECONDS):
            while (report := self._watch_report.value).worktrees != self._watched.value:
                await self._watch_report.differs_from(report)
            while (acted_on := self.embedding.acted_on.value) != self.embedding.choice.value:
                if self.actors["embedder"].state != "running":
                    break
                await self.embedding.acted_on.differs_from(acted_on)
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
