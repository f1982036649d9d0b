"""Where a checked request goes: a write to the writer, a read to a thread with a reader of its own."""

import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio

from ctx_actors.journal_writer import WriterState
from ctx_actors.rate_limiter import LimiterInputs
from ctx_actors.write_request import ExclusiveJob, WriteRequest
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.activity import OPERATION_USED, OperationUse
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import Event, observed
from ctx_runtime.model.identity import compact_json
from ctx_runtime.operations.execution import Answer, Job, as_refusal, run_read, run_upkeep, with_sound_store
from ctx_runtime.operations.table import Request
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import open_reader
from ctx_runtime.store.store import Store, is_corruption
from ctx_runtime.text.strings import chars

T = TypeVar("T")

_READS_AT_ONCE = 4
_CHANNELS = ("cli", "hook", "mcp", "api", "inbox", "gateway")


class Dispatcher:
    def __init__(self, desk: WriterState, inlets: LimiterInputs) -> None:
        self._desk = desk
        self._inlets = inlets
        self._threads = trio.CapacityLimiter(_READS_AT_ONCE)
        self._idle_readers: list[tuple[int, Reader]] = []
        # A conversation's next request must see the traces of its last, though nobody waited for them.
        self._last_traces: WriteRequest | None = None

    async def run(self, request: Request) -> Answer:
        """Never raises for a fault of the request or of the store: the Answer holds the error."""
        if request.operation.kind == "read":
            return await self._read(request)
        return await (await self.submit(request)).answer()

    async def submit(self, request: Request) -> WriteRequest:
        if not self._desk.is_current():
            await self.order(self._desk.look, "service")
        source = request.caller.channel if request.caller.channel in _CHANNELS else "api"
        if request.operation.kind == "write":
            return await self.order(request, source)
        return await self.order(partial(run_upkeep, request=request), source, flushes=True)

    async def order(self, work: Job | ExclusiveJob, source: str, *, flushes: bool = False) -> WriteRequest:
        await self._inlets.writes.send(order := WriteRequest(work, source, flushes))
        return order

    async def settle(self) -> None:
        """Returns once everything sent or observed before now is in the index."""
        await (await self.order((), "service", flushes=True)).answer()

    def close(self) -> None:
        while self._idle_readers:
            self._idle_readers.pop()[1].db.close()

    async def _read(self, request: Request) -> Answer:
        began = time.perf_counter()
        if request.operation.needs_index:
            await self.settle()
        elif self._last_traces and (request.caller.session or request.operation.prefers_index):
            await self._last_traces.answer()
        try:
            answer = await self.consult(partial(run_read, request=request))
        except Exception as error:
            answer = Answer(error=as_refusal(error, request.operation.name))
        if answer.traces:
            self._last_traces = await self.order(answer.traces, "service")
        if name := request.operation.counted_as:
            self._inlets.usage.offer(_usage(name, request, answer, time.perf_counter() - began))
        return answer

    async def consult(self, read: Callable[[Reader], T]) -> T:
        """Run `read` on a thread, against an index that is current and sound."""
        store, rebuilt = self._desk.store, False
        while True:
            if not self._desk.is_current():
                await (await self.order(self._desk.look, "service")).answer()
            generation = store.generation
            try:
                answer = await trio.to_thread.run_sync(
                    self._read_now, read, generation, limiter=self._threads
                )
            except sqlite3.Error as error:
                if rebuilt or not is_corruption(error):
                    raise
                rebuilt = True
                await (await self.order(partial(_rebuild, generation), "service")).answer()
                continue
            # A read that overlapped a rebuild may have seen half an index.
            if generation == store.generation:
                return answer

    def _read_now(self, read: Callable[[Reader], T], generation: int) -> T:
        reader = self._borrow(generation)
        try:
            return read(reader)
        finally:
            self._idle_readers.append((generation, reader))

    def _borrow(self, generation: int) -> Reader:
        while True:
            try:
                opened_in, reader = self._idle_readers.pop()
            except IndexError:
                return open_reader(self._desk.store.project)
            if opened_in == generation:
                return reader
            reader.db.close()


def _rebuild(generation: int, store: Store) -> Answer:
    try:
        if store.generation == generation:
            with_sound_store(store, store.rebuild)
    except CtxError as error:
        return Answer(error=error)
    return Answer()


def _usage(name: str, request: Request, answer: Answer, seconds: float) -> Event:
    """The output is what a model would read: the text where there is one, else the JSON."""
    asked = compact_json(to_json(request.arguments))
    text = (answer.json or {}).get("text")
    given = (
        b"" if answer.error else compact_json(answer.json) if text is None else text.encode(errors="replace")
    )
    use = OperationUse(
        succeeded=answer.error is None,
        duration_ms=round(seconds * 1000, 3),
        input_chars=chars(asked.decode()),
        input_bytes=len(asked),
        output_chars=chars(given.decode()),
        output_bytes=len(given),
    )
    return observed(OPERATION_USED, name, use)
