"""Events on their way into the journal, applied to the index first and made durable afterwards.

`add` applies each event inside the index's open transaction, so a later request in the same batch sees the
effect of an earlier one. Other connections see nothing until `Store.commit` has appended the lines, synced
them and committed. In that order, a crash can leave the index behind the journal, which replay corrects, but
never ahead of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

from ctx_runtime.base import clock
from ctx_runtime.model.events import STREAMS, Event, StreamName
from ctx_runtime.store.index.reader import position
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.journal.stream import PendingEvent, Position, Stream, encode_batch


class Batch:
    def __init__(self, index: Index, streams: Mapping[StreamName, Stream]) -> None:
        self._index = index
        self._streams = streams
        self._ends: dict[StreamName, Position] = {}
        self._pending: dict[StreamName, list[PendingEvent]] = defaultdict(list)

    def __len__(self) -> int:
        return sum(map(len, self._pending.values()))

    def streams(self) -> list[StreamName]:
        return [name for name in STREAMS if self._pending[name]]

    def starts(self) -> dict[StreamName, Position]:
        """Where each stream with pending events ends now. A failed append is rolled back to there."""
        return {name: self._ends[name] for name in self.streams()}

    def next_seq(self, stream: StreamName) -> int:
        if stream not in self._ends:
            self._ends[stream] = position(self._index, stream)
        return self._ends[stream].seq + len(self._pending[stream]) + 1

    def add(self, events: Iterable[Event], request_id: str | None = None, at: str | None = None) -> None:
        at = at or clock.now()
        # A generator may search the index for what it has just yielded.
        with self._index.corpus.in_bulk() if isinstance(events, list) else nullcontext():
            for event in events:
                self._index.apply(event, self.next_seq(event.stream), at)
                self._pending[event.stream].append((event, at, request_id))

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block raises, its events are rolled back, and the rest of the batch is kept."""
        sizes = {stream: len(pending) for stream, pending in self._pending.items()}
        self._index.db.execute("SAVEPOINT request")
        try:
            yield
        except BaseException:
            # SQLite ends the whole transaction by itself after some failures, a full disk among them.
            if self._index.db.in_transaction:
                self._index.db.execute("ROLLBACK TO request")
            for stream, pending in self._pending.items():
                del pending[sizes.get(stream, 0) :]
            raise
        finally:
            if self._index.db.in_transaction:
                self._index.db.execute("RELEASE request")

    def append(self) -> dict[StreamName, Position]:
        """One write and one fsync for each stream that has events. Returns where those now end."""
        ends = {name: self._append_to(self._streams[name], self._pending[name]) for name in self.streams()}
        self._pending.clear()
        self._ends.clear()
        return ends

    def _append_to(self, stream: Stream, pending: list[PendingEvent]) -> Position:
        start = stream.next_write(self._ends[stream.name])
        encoded, written = encode_batch(start, pending)
        self._index.advance(stream.name, written)
        stream.append(start, encoded)
        return Position.after(written[-1])
