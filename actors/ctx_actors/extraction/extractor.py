"""Learns from captured sessions in the background, once the user has chosen a language model."""

import logging
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.settings import DAILY_CALLS, MODEL_SUMMARIES
from ctx_runtime.base.system import file_stamp
from ctx_runtime.extraction.choice import choice_path, chosen, require_chosen
from ctx_runtime.extraction.progress import ExtractionJob, due, progress_of
from ctx_runtime.extraction.quota import FIRST_RETRY_SECONDS, read_quota
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.extraction import Purpose, Reading
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.project import Project

if TYPE_CHECKING:
    from ctx_actors.extraction.turn_reader import TurnReader

log = logging.getLogger(__name__)

# A request to the service.
EXTRACT = "extraction.run"
POLL_SECONDS = 1


class Extractor:
    def __init__(self, project: Project, dispatcher: Dispatcher) -> None:
        self._project, self._dispatcher = project, dispatcher
        self._choice_stamp = Latest[str | None](None)
        # One window at a time, so that a request and the background never read the same turns.
        self._reading = trio.Lock()
        self._reader: TurnReader | None = None
        # Why extraction is held up, while it is.
        self.complaint: str | None = None

    @property
    def is_busy(self) -> bool:
        return self._reading.locked()

    def look(self) -> None:
        """The service calls this on each tick."""
        try:
            self._choice_stamp.set(file_stamp(choice_path()))
        except OSError:
            self._choice_stamp.set(None)

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Follow the user's choice. A fault of the endpoint is a complaint; others go to the supervisor."""
        task_status.started()
        while True:
            stamp, self.complaint = self._choice_stamp.value, None
            async with trio.open_nursery() as nursery:
                if stamp:
                    nursery.start_soon(self._read_what_is_due)
                await self._choice_stamp.differs_from(stamp)
                nursery.cancel_scope.cancel()

    async def extract(self, arguments: Json) -> Json:
        """Read all that is left of one session, now. Raises CtxError; what was read until then is kept."""
        if not isinstance(session := arguments.get("session"), str):
            raise InvalidRequest("session must be text")
        summaries = self._project.config.load()[MODEL_SUMMARIES]
        purposes: tuple[Purpose, ...] = ("memory", "summary") if summaries else ("memory",)
        readings: list[Reading] = []
        for purpose in purposes:
            tried: list[str] = []
            while reading := await self._read(ExtractionJob(session, purpose), tried):
                readings.append(reading)
                tried += reading.turns
        self.complaint = None
        return await self._dispatcher.consult(partial(_report, session, readings))

    async def _read_what_is_due(self) -> None:
        while True:
            delay = POLL_SECONDS
            try:
                while task := await self._next_task():
                    await self._read(task)
            except CtxError as error:
                self._complain(str(error))
                # The allowance has the back-off for a call that failed. This is for what stopped one.
                delay = POLL_SECONDS if self._obstacle() else FIRST_RETRY_SECONDS
            await trio.sleep(delay)

    async def _read(self, task: ExtractionJob, tried: Sequence[str] = ()) -> Reading | None:
        async with self._reading:
            if self._reader is None:
                # With httpx2, it is more than a service that never extracts should pay for.
                await trio.to_thread.run_sync(import_module, "ctx_actors.extraction.turn_reader")
                from ctx_actors.extraction.turn_reader import TurnReader

                self._reader = TurnReader(self._project, self._dispatcher)
            return await self._reader.read(require_chosen(), task, tried)

    async def _next_task(self) -> ExtractionJob | None:
        llm = chosen()
        task = await self._dispatcher.consult(partial(due, since=llm.since, now=clock.now())) if llm else None
        obstacle = self._obstacle() if task else None
        self._complain(obstacle)
        return None if obstacle else task

    def _obstacle(self) -> str | None:
        return read_quota().obstacle(clock.now(), self._project.config.load()[DAILY_CALLS])

    def _complain(self, problem: str | None) -> None:
        complaint = problem and f"extraction is held up: {problem}"
        if complaint and complaint != self.complaint:
            log.warning("%s", complaint)
        self.complaint = complaint


def _report(session: str, readings: list[Reading], store: Reader) -> Json:
    if not Turns(store).has(session):
        raise InvalidRequest(f"there is no session {session[:80]!r}; `ctx sessions list` lists them")
    ids = dict.fromkeys(memory_id for reading in readings for memory_id in reading.memories)
    errors = [reading.error for reading in readings if reading.error]
    read = {
        p: sum(len(r.turns) for r in readings if r.purpose == p and not r.error)
        for p in ("memory", "summary")
    }
    return {
        "status": "failed" if errors else "extracted" if readings else "unchanged",
        "session": session,
        "readTurns": read["memory"],
        "summarisedTurns": read["summary"],
        "memories": [to_json(m) for m in map(store.memory, ids) if m and m.may_go("injection")],
        "dropped": sum(reading.dropped for reading in readings),
        "extraction": to_json(progress_of(store, session, clock.now())),
    }
