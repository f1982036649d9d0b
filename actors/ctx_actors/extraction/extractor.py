"""The actor that has a language model read captured sessions: when they are due, or on `ctx extract`."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import trio

from ctx_actors.feature import FeatureActor, ServiceContext
from ctx_actors.mailbox import Latest
from ctx_runtime.api.requests import Origin
from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.settings import MODEL_SUMMARIES
from ctx_runtime.base.system import file_stamp
from ctx_runtime.extraction.choice import choice_path, chosen, daily_cap, require_chosen
from ctx_runtime.extraction.progress import due, progress_of
from ctx_runtime.extraction.quota import FIRST_RETRY_SECONDS, read_quota
from ctx_runtime.memory.access import Memories
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.extraction import Purpose, Reading
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.index.unread_turns import ExtractionJob

if TYPE_CHECKING:
    from ctx_actors.extraction.turn_reader import TurnReader


# A request to the service.
EXTRACT = "extraction.run"
POLL_SECONDS = 1


class Extractor(FeatureActor):
    name = "extractor"
    problem_key, problem_prefix = "extractionProblem", "extraction is held up: "

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        self.controls = {EXTRACT: self.extract}
        self._choice_stamp = Latest[str | None](None)
        # One window at a time, so that a request and the background never read the same turns.
        self._reading = trio.Lock()
        self._reader: TurnReader | None = None

    def is_busy(self) -> bool:
        return self._reading.locked()

    def poll(self) -> None:
        try:
            self._choice_stamp.set(file_stamp(choice_path()))
        except OSError:
            self._choice_stamp.set(None)

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await self._choice_stamp.follow(self._read_what_is_due)

    async def extract(self, arguments: Json) -> Json:
        """Read all that is left of one session, now. Raises CtxError; what was read until then is kept."""
        if not isinstance(session := arguments.get("session"), str):
            raise InvalidRequest("session must be text")
        summaries = self.project.config.load()[MODEL_SUMMARIES]
        purposes: tuple[Purpose, ...] = ("memory", "summary") if summaries else ("memory",)
        readings: list[Reading] = []
        for purpose in purposes:
            tried: list[str] = []
            while reading := await self._read(ExtractionJob(session, purpose), tried):
                readings.append(reading)
                tried += reading.turns
        self.problem.clear()
        return await self.dispatcher.read(partial(_report, session, readings))

    async def _read_what_is_due(self, choice_stamp: str | None) -> None:
        self.problem.clear()
        while choice_stamp:
            delay = POLL_SECONDS
            try:
                while task := await self._next_task():
                    await self._read(task)
            except CtxError as error:
                self.problem.report(error)
                # The quota keeps the back-off after a failed call. This delay is for any other failure.
                delay = POLL_SECONDS if self._obstacle() else FIRST_RETRY_SECONDS
            await trio.sleep(delay)

    async def _read(self, task: ExtractionJob, tried: Sequence[str] = ()) -> Reading | None:
        async with self._reading:
            if self._reader is None:
                # Imported on first use and off the event loop, since it loads the HTTP client.
                await trio.to_thread.run_sync(import_module, "ctx_actors.extraction.turn_reader")
                from ctx_actors.extraction.turn_reader import TurnReader

                self._reader = TurnReader(self.project, self.dispatcher)
            return await self._reader.read(require_chosen(), task, tried)

    async def _next_task(self) -> ExtractionJob | None:
        llm = chosen()
        task = await self.dispatcher.read(partial(due, since=llm.since, now=clock.now())) if llm else None
        obstacle = self._obstacle() if task else None
        self.problem.report(obstacle)
        return None if obstacle else task

    def _obstacle(self) -> str | None:
        return read_quota().obstacle(clock.now(), daily_cap(self.project.config.load()))


def _report(session: str, readings: list[Reading], store: Reader) -> Json:
    if not Turns(store).has(session):
        raise InvalidRequest(f"there is no session {session[:80]!r}; `ctx sessions list` lists them")
    ids = dict.fromkeys(memory_id for reading in readings for memory_id in reading.memories)
    caller = Origin(worktree=store.root, cwd=store.root, channel="extractor", session=session).caller()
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
        "memories": list(map(to_json, Memories(store, caller).for_lookup().among(ids))),
        "dropped": sum(reading.dropped for reading in readings),
        "extraction": to_json(progress_of(store, session, clock.now())),
    }
