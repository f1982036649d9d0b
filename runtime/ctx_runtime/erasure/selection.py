"""Select what to erase: the records and turns named or matched, and those that depend on them."""

from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import evolve, frozen

from ctx_runtime.base.errors import NotFound
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import StreamName
from ctx_runtime.model.kinds import HANDOFF, KINDS, NOTE, SNAPSHOT, TURN, kind_of_json, strings_in
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.sessions.digest import find_digest
from ctx_runtime.store.index import scans
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.scans import StoredJson
from ctx_runtime.store.merge import edited_record
from ctx_runtime.text.dates import ALL_TIME, Span
from ctx_runtime.text.strings import one_line

# A shorter text could occur elsewhere by chance.
DISTINCTIVE_LENGTH = 12

_PREVIEW_CHARS = 100
_DEPENDENT_KINDS = [name for name, kind in KINDS.items() if kind.ownership != "independent"]


@frozen
class Target:
    id: str
    kind: str
    preview: str

    @property
    def stream(self) -> StreamName:
        return KINDS[self.kind].stream if self.kind in KINDS else "records"


def words_of(content: object) -> Iterator[str]:
    """The free text of a record, by which copies are found. Not paths or names: other records share those."""
    return strings_in(content, ["text"])


def claims_of(record: Json) -> list[str]:
    """The statement, or attempt and reason, of a Memory. Empty for any other record."""
    if (kind := kind_of_json(record)) is None or kind.name not in MEMORY_CLASSES:
        return []
    return [text for key in (kind.text_key, "reason") if key and (text := record.get(key))]


def by_ids(store: Reader, ids: Iterable[str]) -> list[Target]:
    """The targets with these ids. A forgotten id is accepted, so that a second try finishes the first."""
    found: list[StoredJson] = []
    forgotten = []
    for record_id in ids:
        if rows := scans.with_id(store, record_id):
            found += rows
        elif record_id.startswith("profile-"):
            raise NotFound(f"{record_id[:80]} is part of your USER.md; change that with `ctx profile set`")
        elif digest := find_digest(store, record_id):
            raise NotFound(
                f"a digest is made from turns; erase them with `ctx sessions delete {digest.session}`"
            )
        elif store.is_forgotten(record_id):
            was_a_turn = scans.line_positions(store, "turns", record_id)
            forgotten.append(Target(record_id, TURN.name if was_a_turn else "forgotten", ""))
        else:
            raise NotFound(f"there is no record {record_id[:80]!r}; `ctx search` gives ids")
    for row in found:
        if row.kind is SNAPSHOT:
            raise NotFound(f"a Snapshot is a link in a chain; forget its Context, {row.content['contextId']}")
    return _with_dependants(store, [*map(_target, found), *forgotten])


def matching(store: Reader, query: str | None, session: str | None, span: Span) -> list[Target]:
    """What meets every condition. A query matches a record that holds each of its words, in any field.

    The words may be in an earlier revision, or in the reason that was given for a change.
    """
    wanted = (query or "").casefold().split()
    kinds = [name for name, kind in KINDS.items() if kind.is_dated or wanted]

    def matches(content: Json) -> bool:
        if session not in (None, content.get("session"), content.get("scopeId")):
            return False
        written = "\n".join(strings_in(content, ["text", "reference"])).casefold() if wanted else ""
        return all(word in written for word in wanted)

    rows = chain(scans.records_in(store, kinds, span), scans.turns_in(store, span, session))
    targets = {w.id: _target(w) for row in rows if matches(row.content) for w in _whole_of(store, row)}
    for row, earlier in scans.revisions_in(store, span) if wanted else ():
        for whole in _whole_of(store, row) if matches(earlier) else ():
            target = _target(whole)
            targets.setdefault(whole.id, evolve(target, preview=f"(in its history) {target.preview}"))
    return _with_dependants(store, list(targets.values()))


def turns_quoting(store: Reader, texts: Iterable[str]) -> list[Target]:
    """Those that hold one of the texts whole, whatever its case, its line breaks and its last full stop."""
    quotes = {quote for text in texts if len(quote := _plain(text).rstrip(".。")) >= DISTINCTIVE_LENGTH}
    return [
        _target(turn)
        for turn in (scans.turns_in(store, ALL_TIME) if quotes else ())
        if (said := _plain("\n".join(words_of(turn.content)))) and any(quote in said for quote in quotes)
    ]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _whole_of(store: Reader, row: StoredJson) -> list[StoredJson]:
    """The row, or its owner if it cannot be erased alone."""
    if row.kind.ownership == "inseparable" and row.kind.owner_key:
        return scans.with_id(store, row.content[row.kind.owner_key])
    return [row]


def _with_dependants(store: Reader, targets: list[Target]) -> list[Target]:
    found = {target.id: target for target in targets}
    # The list grows as it is read, so a dependant's own dependants go too.
    waiting = [target for target in found.values() if target.stream == "records"]
    for target in waiting:
        for dependant in _dependants(store, target):
            if dependant.id not in found:
                found[dependant.id] = _target(dependant)
                waiting.append(found[dependant.id])
    return list(found.values())


def _dependants(store: Reader, target: Target) -> Iterator[StoredJson]:
    yield from scans.owned_by(store, target.id, _DEPENDENT_KINDS)
    # A handoff holds copies of its task's Notes, and so goes with any of them.
    if target.kind == NOTE.name and (context_id := store.unfiltered(target.id, [NOTE.name]).context_id):
        yield from scans.owned_by(store, context_id, [HANDOFF.name])
    for edit in scans.with_revision_suffix(store, target.id):
        if edited_record(edit.content) == target.id:
            yield edit


def _target(row: StoredJson) -> Target:
    text = row.content.get(row.kind.text_key or "") or next(words_of(row.content), "")
    return Target(row.id, row.kind.name, one_line(text, _PREVIEW_CHARS))
