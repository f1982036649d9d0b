"""Records and turns of any kind as their stored JSON, for the eraser, which must see all of them."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import StreamName
from ctx_runtime.model.kinds import KINDS, RecordKind
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.text.dates import Span


class StoredJson(NamedTuple):
    id: str
    kind: RecordKind
    content: Json


def with_id(store: Reader, record_id: str) -> list[StoredJson]:
    return [*_records(store, "id = ?", record_id), *_turns(store, "id = ?", record_id)]


def records_in(store: Reader, kinds: Collection[str], span: Span) -> Iterator[StoredJson]:
    return _records(store, f"kind IN ({', '.join('?' * len(kinds))}) AND at BETWEEN ? AND ?", *kinds, *span)


def turns_in(store: Reader, span: Span, session: str | None = None) -> Iterator[StoredJson]:
    return _turns(store, "at BETWEEN ? AND ? AND session = coalesce(?, session)", *span, session)


def owned_by(store: Reader, owner: str, kinds: Collection[str]) -> Iterator[StoredJson]:
    return _records(store, f"kind IN ({', '.join('?' * len(kinds))}) AND owner = ?", *kinds, owner)


def with_revision_suffix(store: Reader, record_id: str) -> Iterator[StoredJson]:
    """Those whose id is this one, a hyphen and hex digits, as the merge rule names a concurrent edit."""
    return _records(store, "id BETWEEN ? AND ?", f"{record_id}-", f"{record_id}-g")


def revisions_in(store: Reader, span: Span) -> Iterator[tuple[StoredJson, Json]]:
    """Each revision of each record that was changed, with the reason for it, beside the record as it is."""
    stream = Stream(store.project.layout.journal, "records")
    query = (
        "SELECT record, segment, offset FROM lines WHERE stream = 'records' AND at BETWEEN ? AND ? AND "
        "record IN (SELECT record FROM lines WHERE stream = 'records' GROUP BY record HAVING count(*) > 1)"
    )
    for record_id, segment, offset in store.db.execute(query, tuple(span)):
        if "record" in (body := stream.line_at(segment, offset).body or {}):
            revision = body["record"] | {"history": [body.get("reason", "")]}
            yield from ((row, revision) for row in _records(store, "id = ?", record_id))


def line_positions(store: Reader, stream: StreamName, record_id: str) -> list[tuple[int, int]]:
    """The segment and the offset of each journal line about a record, even one that is erased."""
    query = "SELECT segment, offset FROM lines WHERE record = ? AND +stream = ?"
    return store.db.execute(query, (record_id, stream)).fetchall()


def _records(store: Reader, where: str, *values: object) -> Iterator[StoredJson]:
    # Only the keys are sorted, since SQLite would hold in memory whatever it sorts.
    keys = f"SELECT num FROM records WHERE {where}"
    return _parsed(store, f"SELECT id, kind, body FROM records WHERE num IN ({keys}) ORDER BY num", values)


def _turns(store: Reader, where: str, *values: object) -> Iterator[StoredJson]:
    keys = f"SELECT seq FROM turns WHERE {where}"
    return _parsed(store, f"SELECT id, 'turn', body FROM turns WHERE seq IN ({keys}) ORDER BY seq", values)


def _parsed(store: Reader, query: str, values: tuple[object, ...]) -> Iterator[StoredJson]:
    return (
        StoredJson(key, KINDS[kind], json.loads(body)) for key, kind, body in store.db.execute(query, values)
    )
