"""Bring the index up to date with the journal, after a start, a crash or a change by another program.

Verifying the whole chain at each start would cost time in proportion to the store. So the index remembers its
position in each stream and a stamp (inode, size and times) of each segment, and only what lies from around
the first changed segment onwards is read.

There are three outcomes. The journal extends what the index saw, and the rest is replayed. It is a valid
chain but a different one, and the index must be rebuilt (Diverged). Or it is broken, or lacks acknowledged
records (JournalDamaged).
"""

from collections.abc import Iterable

from ctx_runtime.base.system import file_stamp
from ctx_runtime.model.events import ANCHOR
from ctx_runtime.store.index.reader import position
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.journal.lines import Line
from ctx_runtime.store.journal.stream import START, JournalDamaged, Position, Stream
from ctx_runtime.store.quarantine import quarantine_bytes


class Diverged(Exception):
    """The journal is sound, but is not the one from which the index was built."""


def catch_up(index: Index, stream: Stream) -> None:
    """Replay what the index has not seen, and move a torn last batch to the quarantine.

    Raises JournalDamaged, with everything before the damage applied, or Diverged.
    """
    end = position(index, stream.name)
    stamps = {str(segment): stamp for segment, stamp in stream.stamps().items()}
    seen = index.meta(f"stamps:{stream.name}") or {}
    if stamps == seen:
        return
    touched = min(int(segment) for segment in {*stamps, *seen} if stamps.get(segment) != seen.get(segment))
    if touched <= end.segment and end != START:
        _check_seen(stream, _start_of(stream, touched), end)
    for batch in stream.batches(end):
        replay(index, stream, batch)
        end = Position.after(batch[-1])
    if torn := stream.bytes_after(end):
        reason = "a write was cut short; it had not been acknowledged"
        quarantine_bytes(index.project.layout, f"journal/{stream.name}/{end.segment:06d}.jsonl", torn, reason)
    # Lines that a killed writer never synced now count as acknowledged, so this syncs them too.
    stream.cut(end)
    note_stamps(index, stream)


def replay(index: Index, stream: Stream, batch: list[Line]) -> None:
    # Activity's anchor holds the usage totals, and the turns' what must not be imported again.
    if batch[0].type == ANCHOR and stream.name == "records":
        index.advance(stream.name, batch)
    else:
        index.replay(stream.name, batch)


def note_stamps(index: Index, stream: Stream, segment: int | None = None) -> None:
    """Remember the segments as they are now, or just the one that was appended to."""
    key = f"stamps:{stream.name}"
    if segment is None:
        index.set_meta(key, stream.stamps())
    else:
        index.set_meta(key, (index.meta(key) or {}) | {str(segment): file_stamp(stream.path(segment))})


def are_untouched(index: Index, streams: Iterable[Stream]) -> bool:
    """Whether the segments that we would append to are as we left them. Every write asks."""
    saved = index.meta_under("position:", "stamps:")
    for stream in streams:
        segment = saved.get(f"position:{stream.name}", {}).get("segment", START.segment)
        if saved.get(f"stamps:{stream.name}", {}).get(str(segment)) != file_stamp(stream.path(segment)):
            return False
    return True


def _start_of(stream: Stream, segment: int) -> Position:
    """Where to begin checking so that the link into `segment` is checked too."""
    earlier = [number for number in stream.segments() if number < segment]
    if len(earlier) < 2:
        return START
    first = stream.line_at(earlier[-1], 0)
    if first.type == ANCHOR:
        return START
    return Position(first.seq - 1, first.previous, first.segment, 0)


def _check_seen(stream: Stream, start: Position, end: Position) -> None:
    reached = start
    for batch in stream.batches(start):
        reached = Position.after(batch[-1])
        if reached.seq >= end.seq:
            break
    # A sync tool that replaces a segment with a shorter one keeps ours beside it, to be merged.
    is_short = reached.seq < end.seq and not stream.conflict_copies()
    if is_short and (stream.name == "records" or stream.bytes_after(reached)):
        fault = f"lines {reached.seq + 1} to {end.seq} were acknowledged, and are missing"
        raise JournalDamaged(stream.path(reached.segment), reached.segment, reached.offset, fault)
    if reached != end:
        raise Diverged(stream.name)
