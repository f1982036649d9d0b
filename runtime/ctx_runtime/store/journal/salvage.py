"""Mending a damaged stream: every line that can still be proved is written into a new chain."""

import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice

from ctx_runtime.base.system import make_folder, read_file, sync_folder
from ctx_runtime.model.events import ANCHOR, TOMBSTONE, Event, StreamName
from ctx_runtime.model.usage import USAGE_CARRIED
from ctx_runtime.store.journal import lines
from ctx_runtime.store.journal.lines import BadLine, Line
from ctx_runtime.store.journal.stream import START, JournalDamaged, Position, Stream
from ctx_runtime.store.quarantine import quarantine_bytes
from ctx_runtime.workspace.layout import Layout

# A line's start, wherever it is: the damage may have been to a line end.
_LINE_START = re.compile(rb'(?=\{"hash":"[0-9a-f]{64}","header":\{"v")')
_LINES_IN_A_BATCH = 1000
_WORKSHOP, _DAMAGED = "mending", "damaged"


def salvage(layout: Layout, stream: Stream, damage: JournalDamaged, backup: Stream | None) -> int:
    """Returns how many lines were lost. Each segment with a fault in it is kept aside, whole."""
    found: dict[int, Line] = {}
    for source in filter(None, (backup, stream)):
        for segment in source.segments():
            data = read_file(source.path(segment)) or b""
            pieces = [_decode(piece) for piece in _LINE_START.split(data) if piece]
            found.update((line.seq, line) for line in pieces if line)
            if source is stream and (segment == damage.segment or None in pieces):
                reason = str(damage).rpartition("; ")[0]
                quarantine_bytes(layout, f"journal/{stream.name}/{segment:06d}.jsonl", data, reason)
    first = max((line.seq for line in found.values() if line.type == ANCHOR), default=1)
    kept = [found[seq] for seq in sorted(found) if seq >= first]
    _replace(layout, stream, kept)
    return kept[-1].seq - first + 1 - len(kept) if kept else 0


def finish_salvage(layout: Layout, stream: Stream) -> None:
    """A crash may have come between moving the damaged stream out and the mended one in."""
    workshop = os.path.join(layout.journal, _WORKSHOP)
    mended = Stream(workshop, stream.name).folder
    if os.path.isdir(os.path.join(workshop, _DAMAGED)) and os.path.isdir(mended):
        os.rename(mended, stream.folder)
        sync_folder(layout.journal)
        shutil.rmtree(workshop)


def events_of(name: StreamName, line: Line) -> Iterator[Event]:
    """What a line comes to in another chain, where its number and its neighbours mean nothing."""
    if line.body is None or line.type == TOMBSTONE:
        yield Event(name, TOMBSTONE, line.record_id, {"erased": []})
    elif line.type != ANCHOR:
        yield Event(name, line.type, line.record_id, line.body)
    elif line.body.get("usage"):
        yield Event(name, USAGE_CARRIED, "", line.body)


def _decode(piece: bytes) -> Line | None:
    # An editor may have changed the line ends, and damage may have hit just that byte.
    for raw in (piece.rstrip() + b"\n", piece[:-1] + b"\n", piece.partition(b"\n")[0] + b"\n"):
        try:
            return lines.decode(raw, 0, 0)
        except BadLine:
            continue
    return None


def _replace(layout: Layout, stream: Stream, kept: list[Line]) -> None:
    workshop = os.path.join(layout.journal, _WORKSHOP)
    shutil.rmtree(workshop, ignore_errors=True)
    mended, end = Stream(workshop, stream.name), START
    make_folder(mended.folder)
    events = ((line, event) for line in kept for event in events_of(stream.name, line))
    while batch := list(islice(events, _LINES_IN_A_BATCH)):
        start = end = mended.next_write(end)
        encoded = []
        for number, (line, event) in enumerate(batch, 1):
            encoded.append(
                raw := lines.encode(
                    event, end.seq + 1, line.at, line.request_id, number == len(batch), end.hash
                )
            )
            end = Position(end.seq + 1, lines.hash_of(raw), end.segment, end.offset + len(raw))
        mended.append(start, encoded)
    if os.path.isdir(stream.folder):
        os.rename(stream.folder, os.path.join(workshop, _DAMAGED))
    os.rename(mended.folder, stream.folder)
    sync_folder(layout.journal)
    shutil.rmtree(workshop)
