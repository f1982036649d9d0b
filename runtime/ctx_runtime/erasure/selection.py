"""What a user means to forget: the records and turns named or matched, and those that cannot outlive them."""

import json
from collections.abc import Iterable, Iterator

from attrs import frozen

from ctx_runtime.base.errors import NotFound
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import StreamName
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.merge import edited_record
from ctx_runtime.text.dates import Span
from ctx_runtime.text.strings import cut

# The keys under which a record or a turn holds what somebody wrote, the most telling first.
_WORDS = (
    *("statement", "attempt", "message", "title", "text", "call", "reason", "progressSummary", "lastError"),
    *("completed", "pendingTasks", "decisions", "risks", "openTasks", "cues", "instructions"),
    *("reasons", "alternatives", "tags", "triggers", "gist"),
)
# What a Memory claims, as against how it is filed.
_CLAIM = ("statement", "attempt", "reason")
_DATED_KINDS = ("knowledge", "deadend", "note")
_FOUND_BY_WORDS = ("context", "snapshot", "document", "passage", "skill", "handoff")
_OWNED = ("snapshot", "note", "use", "focus", "passage", "handoff")
_PREVIEW_CHARS = 100
# A shorter text is said by chance.
TELLING_LENGTH = 12


@frozen
class Target:
    id: str
    kind: str
    preview: str

    @property
    def stream(self) -> StreamName:
        return "turns" if self.kind == "turn" else "records"


def words_of(content: object) -> Iterator[str]:
    """Everything that somebody wrote, at any depth of a record's JSON."""
    if isinstance(content, list):
        for item in content:
            yield from words_of(item)
    elif isinstance(content, dict):
        for key in _WORDS:
            written = content.get(key)
            yield from (
                text
                for text in (written if isinstance(written, list) else [written])
                if isinstance(text, str) and text
            )
        yield from words_of([value for value in content.values() if isinstance(value, dict | list)])


def claims_of(record: Json) -> list[str]:
    """Nothing unless it is a Memory."""
    is_memory = "statement" in record or "attempt" in record
    return [record[key] for key in _CLAIM if record.get(key)] if is_memory else []


def by_ids(store: Reader, ids: Iterable[str]) -> list[Target]:
    """An id that is already forgotten is named again, so that a second try finishes the first."""
    found = []
    for record_id in ids:
        rows = [*_records(store, "id = ?", record_id), *_turns(store, "id = ?", record_id)]
        if record_id.startswith("profile-") and not rows:
            raise NotFound(f"{record_id[:80]} is part of your USER.md; change that with `ctx profile set`")
        if not rows and not store.is_forgotten(record_id):
            raise NotFound(f"there is no record {record_id[:80]!r}; `ctx search` gives ids")
        for target, content in rows:
            if target.kind == "snapshot":
                raise NotFound(f"a Snapshot is a link in a chain; forget its Context, {content['contextId']}")
            found.append(target)
        if not rows:
            of_turns = store.db.execute(
                "SELECT 1 FROM lines WHERE record = ? AND +stream = 'turns'", (record_id,)
            )
            found.append(Target(record_id, "turn" if of_turns.fetchone() else "forgotten", ""))
    return _with_dependants(store, found)


def matching(store: Reader, query: str | None, session: str | None, span: Span) -> list[Target]:
    """What meets every condition. A query matches where each of its words stands."""
    wanted = (query or "").casefold().split()
    kinds = (*_DATED_KINDS, *_FOUND_BY_WORDS) if wanted else _DATED_KINDS
    rows = [
        *_records(store, f"kind IN {kinds} AND at BETWEEN ? AND ?", span.since, span.until),
        *_turns(
            store, "at BETWEEN ? AND ? AND session = coalesce(?, session)", span.since, span.until, session
        ),
    ]
    found = [
        whole
        for target, content in rows
        if session in (None, content.get("session"), content.get("scopeId"))
        and all(word in "\n".join(words_of(content)).casefold() for word in wanted)
        for whole in _whole_of(store, target, content)
    ]
    return _with_dependants(store, found)


def still_saying(store: Reader, texts: Iterable[str]) -> list[str]:
    """The ids of other records and turns that hold one of these texts, and were not asked for."""
    ids: dict[str, None] = {}
    for text in texts:
        for table in ("records", "turns"):
            query = f"SELECT id FROM {table} WHERE instr(body, ?) LIMIT 20"
            ids.update((record_id, None) for (record_id,) in store.db.execute(query, (_as_stored(text),)))
    return list(ids)


def turns_quoting(store: Reader, texts: Iterable[str]) -> list[Target]:
    """Those that hold one of the texts whole, whatever its case, its line breaks and its last full stop."""
    quotes = {quote for text in texts if len(quote := _plain(text).rstrip(".。")) >= TELLING_LENGTH}
    return [
        turn
        for turn, content in (_turns(store, "true") if quotes else ())
        if (said := _plain("\n".join(words_of(content)))) and any(quote in said for quote in quotes)
    ]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _as_stored(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="backslashreplace")


def _whole_of(store: Reader, target: Target, content: Json) -> list[Target]:
    """A Snapshot goes only with its Context, and a passage with its document."""
    owner = {"snapshot": "contextId", "passage": "documentId"}.get(target.kind)
    return [whole for whole, _ in _records(store, "id = ?", content[owner])] if owner else [target]


def _with_dependants(store: Reader, targets: list[Target]) -> list[Target]:
    """A Context takes its Snapshots and Notes with it, and a Memory its feedback and its concurrent edits.

    A handoff holds copies of a Context and its Notes, and so goes with any of them.
    """
    documents = (
        _records(store, "kind = 'document' AND owner = ?", t.id) for t in targets if t.kind == "source"
    )
    targets = [*targets, *(document for owned in documents for document, _ in owned)]
    found = {target.id: target for target in targets}
    for target in targets:
        if target.stream == "records":
            owned = _records(store, f"kind IN {_OWNED} AND owner = ?", target.id)
            if target.kind == "note":
                of_its_task = "(SELECT owner FROM records WHERE id = ? AND kind = 'note')"
                owned = _records(store, f"kind = 'handoff' AND owner = {of_its_task}", target.id)
            twins = _records(store, "id BETWEEN ? AND ?", f"{target.id}-", f"{target.id}-g")
            found.update((dependant.id, dependant) for dependant, _ in owned)
            # The nearest first, so that an edit of an edit goes too.
            for twin, content in sorted(twins, key=lambda twin: len(twin[0].id)):
                if edited_record(content) in found:
                    found[twin.id] = twin
    return list(found.values())


def _records(store: Reader, where: str, *values: object) -> Iterator[tuple[Target, Json]]:
    return _targets(
        store.db.execute(f"SELECT id, kind, body FROM records WHERE {where} ORDER BY num", values)
    )


def _turns(store: Reader, where: str, *values: object) -> Iterator[tuple[Target, Json]]:
    return _targets(
        store.db.execute(f"SELECT id, 'turn', body FROM turns WHERE {where} ORDER BY seq", values)
    )


def _targets(rows: Iterable[tuple[str, str, bytes]]) -> Iterator[tuple[Target, Json]]:
    for record_id, kind, body in rows:
        content = json.loads(body)
        yield (
            Target(record_id, kind, cut(" ".join(next(words_of(content), "").split()), _PREVIEW_CHARS)),
            content,
        )
