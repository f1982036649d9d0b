"""One stream of the journal: an append-only, hash-chained sequence of lines in numbered segment files.

Lines are appended in batches, with one write and one fsync each. The last line of a batch has `end` set, and
readers yield only whole batches, which makes a batch atomic without a separate commit record.

A bad line has two possible causes, which must not be confused. A torn write is an append that a crash cut
short: it can only be in the last batch, was never acknowledged, and is safe to drop. Anything else is damage
to acknowledged data, and raises JournalDamaged. Truncating at the first bad line would treat both alike, and
silently lose every write after one flipped bit.

Existing lines change in two ways, each by atomic replacement of a segment: `erase` blanks bodies, and
`retire` replaces the oldest lines with an anchor line.
"""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence

from attrs import frozen

from ctx_runtime.base.errors import StoreDamaged
from ctx_runtime.base.system import (
    file_stamp,
    list_folder,
    make_folder,
    open_private,
    remove_file,
    replace_file,
    sync_file,
    sync_folder,
)
from ctx_runtime.model.events import ANCHOR, TOMBSTONE, Event, StreamName
from ctx_runtime.store.identity import newer_format
from ctx_runtime.store.journal import lines
from ctx_runtime.store.journal.lines import BadLine, Line

SEGMENT_BYTES = 4 * 1024 * 1024
# Each sync tool has its own way, such as `000001 (conflicted copy).jsonl` and `000001.jsonl.conflict1`.
_CONFLICT_COPY = re.compile(r"\d{6}(\D.*\.jsonl|\.jsonl.*conflict.*(?<!\.tmp))", re.IGNORECASE)


@frozen
class Position:
    """Just after the line numbered `seq`."""

    seq: int = 0
    hash: str = lines.GENESIS
    segment: int = 1
    offset: int = 0

    @classmethod
    def after(cls, line: Line) -> "Position":
        link = line.previous if line.type == ANCHOR else line.hash
        return cls(line.seq, link, line.segment, line.offset + line.size)


START = Position()
# An event with its time and the id of its request.
PendingEvent = tuple[Event, str, str | None]


def encode_batch(end: Position, pending: Sequence[PendingEvent]) -> tuple[list[bytes], list[Line]]:
    """Chain the events on from `end` as one batch. Returns their bytes, and the lines that those hold."""
    encoded, written = [], []
    for number, (event, at, request_id) in enumerate(pending, 1):
        seq, last = end.seq + 1, number == len(pending)
        encoded.append(raw := lines.encode(event, seq, at, request_id, last, end.hash))
        header = seq, at, event.type, request_id, event.record_id, last, end.hash
        written.append(Line(*header, lines.hash_of(raw), event.body, end.segment, end.offset, len(raw)))
        end = Position.after(written[-1])
    return encoded, written


class JournalDamaged(StoreDamaged):
    def __init__(self, path: str, segment: int, offset: int, fault: str) -> None:
        self.path, self.segment = path, segment
        try:
            with open(path, "rb") as file:
                self.line_number = file.read(offset).count(b"\n") + 1
        except OSError:
            self.line_number = 1
        super().__init__(
            f"the journal is damaged at {path} line {self.line_number}: {fault}; run `ctx doctor --fix`"
        )


class Stream:
    """Holds no state of its own: callers say where they are with a Position."""

    def __init__(self, journal: str, name: StreamName) -> None:
        self.name = name
        self.folder = os.path.join(journal, name)

    def path(self, segment: int) -> str:
        return os.path.join(self.folder, f"{segment:06d}.jsonl")

    def segments(self) -> list[int]:
        stems = (name.removesuffix(".jsonl") for name in list_folder(self.folder) if name.endswith(".jsonl"))
        return sorted(int(stem) for stem in stems if stem.isascii() and stem.isdigit())

    def conflict_copies(self) -> list[str]:
        """The paths of other versions of its segments, beside them or in a renamed copy of its folder."""
        beside = (name for name in list_folder(self.folder) if _CONFLICT_COPY.fullmatch(name))
        renamed = glob.glob(os.path.join(glob.escape(self.folder) + "?*", "[0-9]" * 6 + "*.jsonl"))
        return sorted([*(os.path.join(self.folder, name) for name in beside), *renamed])

    def stamps(self) -> dict[int, str | None]:
        return {segment: file_stamp(self.path(segment)) for segment in self.segments()}

    def batches(self, start: Position = START) -> Iterator[list[Line]]:
        """Each whole batch after `start`. An unfinished last batch is passed over; damage raises."""
        first = self._last_anchored() if start == START else start.segment
        segments = [segment for segment in self.segments() if segment >= first]
        if start.offset and (
            start.segment not in segments or os.path.getsize(self.path(start.segment)) < start.offset
        ):
            raise self._damage(start.segment, start.offset, f"lines up to number {start.seq} are missing")
        seq, previous = start.seq, start.hash
        for segment in segments:
            batch: list[Line] = []
            offset = start.offset if segment == start.segment else 0
            for line in self._lines(segment, offset, is_last=segment == segments[-1]):
                if line.type == ANCHOR and self.name != "records" and line.offset == 0:
                    seq, previous = line.seq, line.previous
                elif (line.seq, line.previous) == (seq + 1, previous):
                    seq, previous = line.seq, line.hash
                else:
                    raise self._damage(segment, line.offset, "it does not follow the line before it")
                batch.append(line)
                if line.ends_batch:
                    yield batch
                    batch = []
            if batch and segment != segments[-1]:
                raise self._damage(segment, batch[-1].offset, "its batch has no end")

    def verify(self) -> Position:
        """Check the whole chain, and that a tombstone accounts for each erased line."""
        end = START
        erased: dict[int, Line] = {}
        for batch in self.batches():
            for line in batch:
                if line.body is None:
                    erased[line.seq] = line
                elif line.type == TOMBSTONE:
                    for seq in line.body["erased"]:
                        erased.pop(seq, None)
            end = Position.after(batch[-1])
        for line in erased.values():
            raise self._damage(line.segment, line.offset, "its body is gone, and no tombstone lists it")
        return end

    def line_at(self, segment: int, offset: int) -> Line:
        for line in self._lines(segment, offset, is_last=False):
            return line
        raise self._damage(segment, offset, "the line is missing")

    def next_write(self, end: Position) -> Position:
        """Where a batch that follows `end` goes. A batch never spans two segments."""
        return end if end.offset < SEGMENT_BYTES else Position(end.seq, end.hash, end.segment + 1, 0)

    def append(self, at: Position, encoded: Sequence[bytes]) -> None:
        """Returns once the lines are on disk. After an OSError, `cut` undoes whatever part got there."""
        if at.offset == 0:
            make_folder(self.folder, below=os.path.dirname(self.folder))
        with open(open_private(self.path(at.segment), os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab") as file:
            file.write(b"".join(encoded))
            file.flush()
            sync_file(file.fileno())
        if at.offset == 0:
            sync_folder(self.folder, parents=2)

    def goes_beyond(self, end: Position) -> bool:
        """Whether the append after `end` left any bytes. It needs no descriptor."""
        at = self.next_write(end)
        return os.path.exists(path := self.path(at.segment)) and os.path.getsize(path) > at.offset

    def bytes_after(self, end: Position) -> bytes:
        parts = []
        for segment in self.segments():
            if segment >= end.segment:
                with open(self.path(segment), "rb") as file:
                    file.seek(end.offset if segment == end.segment else 0)
                    parts.append(file.read())
        return b"".join(parts)

    def cut(self, end: Position) -> None:
        """Truncate the stream at `end`, and make what remains durable."""
        for segment in reversed(self.segments()):
            if segment > end.segment:
                remove_file(self.path(segment))
            elif segment == end.segment:
                with open(self.path(segment), "r+b") as file:
                    file.truncate(end.offset)
                    sync_file(file.fileno())
        # A writer that was killed may have made the segment, or its folder, and never synced the entry.
        if os.path.isdir(self.folder):
            sync_folder(self.folder, parents=2)

    def erase(self, segment: int, offsets: Collection[int]) -> None:
        """Remove the bodies of the lines at these offsets. Their tombstone must be on disk first."""

        def rewritten() -> Iterator[bytes]:
            offset = 0
            with open(self.path(segment), "rb") as file:
                for raw in file:
                    yield lines.erased(raw) if offset in offsets else raw
                    offset += len(raw)

        replace_file(self.path(segment), rewritten(), mode=0o600)

    def retire(self, through: Position, anchor: bytes) -> None:
        """Put the anchor in the place of every line up to `through`."""
        with open(self.path(through.segment), "rb") as file:
            file.seek(through.offset)
            kept = file.read()
        replace_file(self.path(through.segment), [anchor, kept], mode=0o600)
        for segment in self.segments():
            if segment < through.segment:
                remove_file(self.path(segment))

    def _last_anchored(self) -> int:
        """Segments before an anchor are what an interrupted retirement left behind."""
        for segment in reversed(self.segments() if self.name != "records" else []):
            with open(self.path(segment), "rb") as file:
                if f'"type":"{ANCHOR}"'.encode() in file.read(200):
                    return segment
        return START.segment

    def _lines(self, segment: int, offset: int, *, is_last: bool) -> Iterator[Line]:
        with open(self.path(segment), "rb") as file:
            file.seek(offset)
            for raw in file:
                try:
                    line = lines.decode(raw, segment, offset)
                except lines.NewerLine as newer:
                    raise newer_format(self.path(segment), newer.version) from None
                except BadLine as fault:
                    if is_last and _is_torn(raw, file):
                        return
                    raise self._damage(segment, offset, str(fault)) from None
                yield line
                offset += len(raw)

    def _damage(self, segment: int, offset: int, fault: str) -> JournalDamaged:
        return JournalDamaged(self.path(segment), segment, offset, fault)


def _is_torn(raw: bytes, following: Iterator[bytes]) -> bool:
    """Whether a bad line is what an interrupted append leaves, rather than a change to a finished one."""
    if not raw.endswith(b"\n"):
        try:
            lines.decode(raw[:-1] + b"\n", 0, 0)
        except BadLine:
            return True
        return False
    # After a power cut, blocks that never reached the disk read as zeros. Only one batch can be in flight.
    return b"\0\0" in raw and not any(b'"end":true,"prev"' in line for line in [raw, *following][:-1])
