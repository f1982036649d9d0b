"""Export and import of a whole store, as JSON Lines: a header, then one event on each line.

An export holds events without their hashes and sequence numbers, so it can be imported into a store that has
a history of its own. Importing is a merge: doing it twice adds nothing, and an old export undoes nothing.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.events import ANCHOR, STREAMS, TOMBSTONE, Event, StreamName
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.kinds import RECORD_CLASSES
from ctx_runtime.model.record import Record, a_time
from ctx_runtime.model.usage import USAGE_CARRIED, tallies_in
from ctx_runtime.store.identity import newer_format
from ctx_runtime.store.journal.lines import Line
from ctx_runtime.store.journal.salvage import events_of
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.store.merge import Unusable, merge
from ctx_runtime.store.project import Project
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1.fallback import dry_run
from ctx_runtime.text.encoding import parse_edited_json
from ctx_runtime.workspace.layout import Layout

FORMAT, FORMAT_VERSION = "fluffy-context-export", 1
_NOT_DATA = ("#", "//", "```")
_LINE_LIMIT = 32 * 1024 * 1024


@frozen
class ExportEntry:
    stream: StreamName
    type: str
    record_id: str
    at: str = field(validator=a_time)
    body: Json

    @property
    def event(self) -> Event:
        return Event(self.stream, self.type, self.record_id, self.body)

    def record(self) -> Record:
        return from_json(self.body["record"], RECORD_CLASSES[self.type.partition(".")[0]]).sealed()


@frozen
class ImportCounts:
    imported: int
    already_present: int
    issues: tuple[str, ...]


def export(layout: Layout, at: str) -> Iterator[Json]:
    """Only reads. The journal first, and then whatever the v1 files alone hold."""
    layout.require()
    found = dry_run(Project(layout, "v1-fallback"))
    with closing(found.index.db):
        yield {"format": FORMAT, "formatVersion": FORMAT_VERSION, "exportedAt": at}
        for name in STREAMS:
            yield from map(to_json, entries_of(Stream(layout.journal, name)))
        for event in found.unjournalled:
            yield to_json(ExportEntry(event.stream, event.type, event.record_id, at, event.body))


def entries_of(stream: Stream) -> Iterator[ExportEntry]:
    return (entry for batch in stream.batches() for line in batch for entry in entries_in(stream.name, line))


def entries_in(name: StreamName, line: Line) -> Iterator[ExportEntry]:
    for event in events_of(name, line):
        body = {key: value for key, value in event.body.items() if key != "receipt"}
        yield ExportEntry(event.stream, event.type, event.record_id, line.at, body)


def read_export(path: str) -> Iterator[ExportEntry]:
    """Raises InvalidRequest at the first line that is not what an export holds."""
    try:
        with open(path, "rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with open(path, encoding=encoding) as file:
            numbered = (
                (n, line)
                for n, line in enumerate(iter(lambda: file.readline(_LINE_LIMIT), ""), 1)
                if line.strip() and not line.startswith(_NOT_DATA)
            )
            _check_header(path, next(numbered, (0, ""))[1])
            for number, line in numbered:
                yield _entry(path, number, line)
    except UnicodeDecodeError:
        raise InvalidRequest(f"{path} is not UTF-8 as ctx wrote it; export it again with --output") from None
    except OSError as error:
        raise InvalidRequest(f"cannot read {path}: {error.strerror}") from None


def import_entries(
    store: Store,
    entries: Iterable[ExportEntry],
    source: str,
    forget: Callable[[Store, StreamName, set[str]], object],
) -> ImportCounts:
    """Records go through the merge rule. Activity and turns are added unless they are here already.

    `forget` is given the ids of the tombstones, last, so that they win over what came with them.
    """
    outcomes, issues = Counter[bool](), []
    forgotten: dict[StreamName, set[str]] = {name: set() for name in STREAMS}
    with store.batch() as batch:
        existing = _ExistingEvents(store)
        for entry in entries:
            events = []
            if entry.type == TOMBSTONE:
                forgotten[entry.stream].add(entry.record_id)
                continue
            if entry.stream != "records":
                events = [] if entry in existing else [entry.event]
            else:
                try:
                    events = merge(store.index, entry.record(), source)
                except Unusable as fault:
                    issues.append(f"{entry.record_id}: {fault}")
                    continue
            outcomes[bool(events)] += 1
            for event in events:
                store.add_in_bulk(batch, event, entry.at)
    for name, record_ids in forgotten.items():
        if record_ids:
            forget(store, name, record_ids)
    return ImportCounts(outcomes[True], outcomes[False], tuple(issues))


class _ExistingEvents:
    """Whether the store had an event of activity or of turns before this import began."""

    def __init__(self, store: Store) -> None:
        self._db = store.index.db
        self._activity, self._retired_through = set(), ""
        for at, kind, subject, body in self._db.execute("SELECT at, type, subject, body FROM activity"):
            self._activity.add(
                _digest(at, USAGE_CARRIED if kind == ANCHOR else kind, subject, json.loads(body))
            )
            self._retired_through = at if kind == ANCHOR else self._retired_through
        self._last_turn = store.index.scalar("SELECT max(seq) FROM lines WHERE stream = 'turns'") or 0

    def __contains__(self, entry: ExportEntry) -> bool:
        if entry.stream == "activity":
            digest = _digest(entry.at, entry.type, entry.record_id, entry.body)
            return entry.at <= self._retired_through or digest in self._activity
        row = self._db.execute(
            "SELECT 1 FROM lines WHERE record = ? AND +seq <= ? AND (type = ? OR (type = ? AND at = ?))",
            (entry.record_id, self._last_turn, TOMBSTONE, entry.type, entry.at),
        )
        return row.fetchone() is not None


def _digest(at: str, kind: str, subject: str, body: Json) -> str:
    return content_hash([at, kind, subject, {k: v for k, v in body.items() if k != "receipt"}])[:24]


def _check_header(path: str, line: str) -> None:
    try:
        header = parse_edited_json(line)
        is_export, version = header["format"] == FORMAT, int(header["formatVersion"])
    except (ValueError, KeyError, TypeError, RecursionError):
        is_export = False
    if not is_export:
        raise InvalidRequest(f"{path} does not begin as an export does; make one with `ctx export`")
    if version > FORMAT_VERSION:
        raise newer_format(path, version)


def _entry(path: str, number: int, line: str) -> ExportEntry:
    try:
        entry = from_json(parse_edited_json(line), ExportEntry)
        if entry.type == ANCHOR or not (entry.type + entry.record_id).isprintable():
            raise ValueError("its type or its id cannot be used")
        if entry.stream == "records" and entry.type != TOMBSTONE:
            entry.record()
        tallies_in(entry.type, entry.record_id, entry.at, entry.body)
    except (ValueError, KeyError, RecursionError) as fault:
        raise InvalidRequest(f"{path} line {number} is not valid ({fault}); nothing was imported") from None
    return entry
