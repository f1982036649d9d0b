"""Drop activity and turns that are past their retention period. Records are never retired.

Deleting the oldest lines would leave a chain with no verifiable start. So they are replaced by one anchor
line, which has the sequence number of the last of them and carries its hash. The following lines verify
unchanged. The anchor's body holds the usage totals of what was dropped, by day, for the usage report.

Only whole batches are retired, and only from the start of a stream.
"""

from collections.abc import Iterator

from attrs import frozen

from ctx_runtime.base import clock
from ctx_runtime.base.settings import ACTIVITY_RETENTION, TURN_RETENTION
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import ANCHOR, Event, StreamName
from ctx_runtime.model.turn import BARRED
from ctx_runtime.model.usage import UsageTally, daily_totals, tallies_in
from ctx_runtime.store import recovery
from ctx_runtime.store.believed_time import DAY, believed_time, note_time
from ctx_runtime.store.index.reader import position
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.journal import lines
from ctx_runtime.store.journal.lines import Line
from ctx_runtime.store.journal.stream import Position, Stream
from ctx_runtime.store.store import Store

_LONGEST_DAYS = 365 * 50


@frozen
class Retired:
    stream: StreamName
    before: str
    events: int
    bytes: int


def retire_old(store: Store, now: str, *, dry_run: bool = False) -> list[Retired]:
    days: dict[StreamName, float] = {"activity": store.index.settings[ACTIVITY_RETENTION]}
    if turn_days := store.index.settings[TURN_RETENTION]:
        days["turns"] = turn_days
    with store.transaction() as index:
        believed = believed_time(index, now)
        if not dry_run:
            note_time(index, now)
    # To keep nothing, the time does not matter.
    limits = {
        name: clock.seconds_after(believed, -DAY * min(kept, _LONGEST_DAYS)) if kept else now
        for name, kept in days.items()
    }
    return [_retire(store, store.streams[name], before, now, dry_run) for name, before in limits.items()]


def _retire(store: Store, stream: Stream, before: str, now: str, dry_run: bool) -> Retired:
    last: Line | None = None
    events = size = 0

    def old_usage() -> Iterator[UsageTally]:
        nonlocal last, events, size
        for batch in _old_batches(stream, before, clock.seconds_after(now, DAY)):
            for last in batch:
                if last.type != ANCHOR:
                    events, size = events + 1, size + last.size
                yield from tallies_in(last.type, last.record_id, last.at, last.body) if last.body else ()

    with store.transaction():
        totals = daily_totals(old_usage())
        if last and events and not dry_run:
            # Tombstones are retired too, while the host's transcript may stay for ever.
            if stream.name == "turns" and (barred := Turns(store.index).all_barred()):
                totals[BARRED] = barred
            _put_anchor(store, stream, last, Event(stream.name, ANCHOR, "", totals))
    return Retired(stream.name, before, events, size)


def _old_batches(stream: Stream, before: str, future: str) -> Iterator[list[Line]]:
    """A batch with a time yet to come was written by a wrong clock, and is as old as the one after it."""
    undated = []
    for batch in stream.batches():
        if batch[-1].type != ANCHOR and batch[-1].at > future:
            undated.append(batch)
        elif batch[-1].type == ANCHOR or batch[-1].at < before:
            yield from (*undated, batch)
            undated = []
        else:
            return


def _put_anchor(store: Store, stream: Stream, last: Line, anchor: Event) -> None:
    """If the index's transaction is lost after the files have changed, the next opening rebuilds it."""
    index, through, end = store.index, Position.after(last), position(store.index, stream.name)
    raw = lines.encode(anchor, last.seq, last.at, None, True, last.hash)
    shift = len(raw) - through.offset
    index.retire(stream.name, last.seq)
    recovery.replay(index, stream, [lines.decode(raw, through.segment, 0)])
    index.db.execute(
        "UPDATE lines SET offset = offset + ? WHERE stream = ? AND segment = ? AND seq > ?",
        (shift, stream.name, through.segment, last.seq),
    )
    moved = Position(end.seq, end.hash, end.segment, end.offset + shift * (end.segment == through.segment))
    index.set_meta(f"position:{stream.name}", to_json(moved))
    stream.retire(through, raw)
    recovery.note_stamps(index, stream)
