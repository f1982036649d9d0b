"""The merge rule, for every record that comes from outside: a v1 file, Markdown, an import or a team.

Letting the latest timestamp win would silently lose one of two concurrent edits, and would trust the clocks
of other machines. So each record carries a revision and its ancestors (see `model.record`):

* A record with a tombstone here is ignored, so no old copy brings back what was forgotten.
* A revision that is already known changes nothing, so merging twice is harmless.
* A descendant of the current revision replaces it.
* Concurrent edits of a Memory or a Note are both kept, one as a conflict copy with `conflictsWith`.
* Absence never deletes: a record that the source lacks is not passed here at all.

Timestamps decide where revisions cannot: for writers that drop them, for imported files, and for which of two
concurrent checkpoints is current (a Note then names the other).

Normally the local edit keeps the id and the incoming one becomes the conflict copy. With a team it is the
other way round, since every member has a local edit and all must end with the same record under that id.
"""

import re
from collections.abc import Collection
from functools import cache
from typing import TypeVar

from attrs import evolve, fields

from ctx_runtime.model.context import Context, Focus, Note, Snapshot, state_hash
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.kinds import DEADEND, KNOWLEDGE, NOTE, RECORD_CLASSES
from ctx_runtime.model.library import Imported
from ctx_runtime.model.memory import Deadend, Knowledge, Memory
from ctx_runtime.model.record import EARLIER_KEPT, FromTeam, Record, Shareable
from ctx_runtime.model.scope import FIELDS_BEYOND_V1, STORE_KEYS, confined
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.strings import well_formed

# What a tool that knows only the v1 format may drop from a record without having edited it.
_OUR_KEYS = (*STORE_KEYS, "fileDigests", *FIELDS_BEYOND_V1)
# Keys that change when a record is repeated or reviewed, without changing its claim.
_BOOKKEEPING = (
    *("parentRevision", "createdAt", "updatedAt", "reinforced", "confidence", "fingerprints", "approval"),
    *("source", "trust", "sourceTurnIds", "outlived", "dispute", "irrelevantTo", "anchors"),
)
_CONFLICT_COPY_ID = re.compile(r"(.+)-[0-9a-f]{16}")
_NAMING_WORDS = ("id", "ids", "revision", "at", "with", "kind", "status", "scope")


TEAM = "team"
E = TypeVar("E", bound=Note | Memory)


class Unusable(ValueError):
    """The record cannot be merged. The message says why."""


def merge(
    store: Reader, incoming: Record, source: str, ancestors: Collection[str] | None = None
) -> list[Event]:
    """The events that merge a record, which must have its revision. Apply them before the next merge.

    A Snapshot must come after its parent, and a Context after its Snapshots. `ancestors` are all the
    revisions that the source held before this one, if it tracks them. Raises Unusable.
    """
    for name in _naming_fields(incoming.KIND):
        # Text may hold half a character, as JavaScript cuts it. SQLite can look nothing up by such a name.
        if (text := "".join(getattr(incoming, name) or "")) != well_formed(text):
            raise Unusable(f"its {name.replace('_', ' ')} is not valid Unicode")
    if store.is_forgotten(incoming.key):
        return []
    if is_already_merged(store, incoming, ancestors):
        return [] if source == TEAM else _acceptance(store, incoming, source)
    current = store.stored_version(incoming)
    kept: list[Record]
    if isinstance(incoming, Snapshot):
        kept = _merge_snapshot(store, incoming, current)
    elif isinstance(incoming, Context):
        kept = _merge_context(store, incoming, current)
    elif current is None or current.revision in (ancestors or ()):
        kept = [incoming]
    elif source == TEAM and isinstance(incoming, Memory) and isinstance(current, Memory):
        kept = _merge_shared(store, incoming, current, is_newest=ancestors is not None)
    elif isinstance(incoming, Note | Knowledge | Deadend) and isinstance(current, Note | Knowledge | Deadend):
        kept = _merge_editable(store, incoming, current)
    elif isinstance(incoming, Imported) and isinstance(current, Imported):
        kept = [incoming] if incoming.replaces(current) else []
    elif isinstance(incoming, Focus) and isinstance(current, Focus):
        kept = [incoming] if incoming.updated_at > current.updated_at else []
    else:
        kept = []
    # A team's record is held as a candidate instead: confining it would make a revision that syncs back.
    if isinstance(current, Knowledge | Deadend) and source != TEAM:
        kept = [confined(r, current) if isinstance(r, Knowledge | Deadend) else r for r in kept]
    return [stored("imported", record, source=source) for record in kept]


def is_already_merged(store: Reader, incoming: Record, ancestors: Collection[str] | None) -> bool:
    """Whether the revision is known here, and the source did not reach it from our current one.

    Without that exception, two stores that met two edits in opposite orders would each send theirs for ever.
    """
    if not store.knows_revision(incoming):
        return False
    current = store.stored_version(incoming) if ancestors else None
    return (
        current is None or current.revision == incoming.revision or current.revision not in (ancestors or ())
    )


def claims_the_same(one: Shareable, other: Shareable) -> bool:
    """Whether the two differ only in bookkeeping, such as times, confidence and provenance."""
    claims = [{k: v for k, v in r.revisioned().items() if k not in _BOOKKEEPING} for r in (one, other)]
    return claims[0] == claims[1]


def _acceptance(store: Reader, incoming: Record, source: str) -> list[Event]:
    """Accepting a held record makes no new revision, and an export or a backup must carry it even so."""
    if not isinstance(incoming, Shareable) or not incoming.from_team:
        return []
    current = store.stored_version(incoming)
    waits = current and current.revision == incoming.revision and to_json(current)["status"] == "candidate"
    if current and waits and current.is_held and to_json(incoming)["status"] == incoming.IN_FORCE:
        return [stored("imported", current.accepted(), source=source)]
    return []


@cache
def _naming_fields(kind: str) -> list[str]:
    return [f.name for f in fields(RECORD_CLASSES[kind]) if f.name.rpartition("_")[2] in _NAMING_WORDS]


def _merge_snapshot(store: Reader, incoming: Snapshot, current: Record | None) -> list[Record]:
    if current is not None:
        if _v1_content(current) != _v1_content(incoming):
            raise Unusable("a Snapshot cannot be changed once it is saved")
        return []
    if incoming.parent_snapshot_id is not None:
        parent = store.find(Snapshot, incoming.parent_snapshot_id)
        if parent is None:
            raise Unusable(f"its parent {incoming.parent_snapshot_id} is missing or unusable")
        if (parent.context_id, parent.base_snapshot_id) != (incoming.context_id, incoming.base_snapshot_id):
            raise Unusable("its parent belongs to another chain")
    state = incoming.applied_to(store.raw_state(incoming.parent_snapshot_id))
    if {incoming.content_hash, incoming.rebuild_hash} != {state_hash(state)}:
        raise Unusable("its State does not match its hash")
    return [incoming]


def _merge_context(store: Reader, incoming: Context, current: Record | None) -> list[Record]:
    head = incoming.current_snapshot_id
    if head is not None and store.find(Snapshot, head) is None:
        # Better the task as it last stood whole than no task at all.
        usable = next(store.records(Snapshot, owner=incoming.id, newest_first=True, limit=1), None)
        if current is not None or usable is None:
            raise Unusable(f"its current Snapshot {head} is missing or unusable")
        return [incoming.revised(current_snapshot_id=usable.snapshot_id)]
    if not isinstance(current, Context) or current.revision in incoming.lineage:
        return [incoming]
    if head == current.current_snapshot_id:
        if (incoming.title, incoming.status) == (current.title, current.status):
            return []
        if _follows_an_import(store, incoming, current):
            return [incoming]
    elif _descends(store, head, current.current_snapshot_id):
        return [incoming]
    elif _descends(store, current.current_snapshot_id, head):
        return []
    winner, other = (incoming, current) if incoming.updated_at > current.updated_at else (current, incoming)
    note = Note(
        note_id=f"{NOTE.prefix}conflict-{incoming.revision}",
        kind="problem",
        message=(
            f"This task was also changed elsewhere. That version, {other.title!r} at Snapshot "
            f"{other.current_snapshot_id}, said: {store.state(other.current_snapshot_id).progress_summary}"
        ),
        context_id=current.id,
        snapshot_id=other.current_snapshot_id,
        created_at=winner.updated_at,
        updated_at=winner.updated_at,
        conflicts_with=current.id,
    )
    return [*([incoming] if winner is incoming else []), *_unless_present(store, note)]


def _merge_editable(store: Reader, incoming: Note | Memory, current: Note | Memory) -> list[Record]:
    if current.revision in incoming.lineage:
        return [incoming]
    if incoming.revision in current.lineage or _v1_content(incoming) == _v1_content(current):
        return []
    if incoming.parent_revision is None:
        # The writer knew nothing of revisions, so only the times can order the two.
        if _follows_an_import(store, incoming, current):
            return [incoming]
        if _text(incoming) == _text(current) and incoming.updated_at != current.updated_at:
            return [incoming] if incoming.updated_at > current.updated_at else []
    return _unless_present(store, _conflict_copy(incoming))


def _merge_shared(store: Reader, incoming: Memory, current: Memory, *, is_newest: bool) -> list[Record]:
    """Merge a team's edit of a Memory. In a conflict it normally takes the id, and ours becomes the copy."""
    if incoming.revision in current.lineage:
        return []
    if not current.may_go("team"):
        return _unless_present(store, _conflict_copy(incoming))
    turned_down = current.is_held and current.status != "candidate"
    if current.revision in incoming.lineage or turned_down or claims_the_same(incoming, current):
        return [incoming]
    if not is_newest and len(current.lineage) > EARLIER_KEPT and incoming.updated_at < current.updated_at:
        # It may be an ancestor that the lineage no longer reaches, and must not take the record back.
        return _unless_present(store, _conflict_copy(incoming))
    ours = _conflict_copy(current).with_approval(None)
    if current.is_held or (current.status == "candidate" and not current.conflicts_with):
        return [incoming, *_unless_present(store, ours)]
    # It was on its way to the team, and still is: whoever reviews first settles it for all.
    ours, given = evolve(ours, from_team=None).sealed(), current.from_team
    author = given.author if given and given.revision == current.revision else None
    team = incoming.from_team.team if incoming.from_team else None
    ours = evolve(ours, from_team=FromTeam(team=team, author=author, revision=ours.revision))
    return [incoming, *_unless_present(store, ours)]


def edited_record(record: Json) -> str | None:
    """The id of the record of which this one is an unapproved concurrent edit, even if it was rejected."""
    key = record.get(KNOWLEDGE.id_key) or record.get(DEADEND.id_key) or ""
    named = _CONFLICT_COPY_ID.fullmatch(key) if record.get("status") == "rejected" else None
    return record.get("conflictsWith") or (named[1] if named else None)


def _conflict_copy(edit: E) -> E:
    """A concurrent edit as a record of its own, which names the record that it edited."""
    changes: Json = {edit.ID_FIELD: f"{edit.key}-{edit.revision}", "conflicts_with": edit.key}
    if not isinstance(edit, Note):
        changes["status"] = "candidate"
    return evolve(edit, revision=None, parent_revision=None, **changes)


def _follows_an_import(
    store: Reader, incoming: Context | Note | Memory, current: Context | Note | Memory
) -> bool:
    """Both are plain v1 records, and we have not touched ours: the later one is an edit of it."""
    untouched = current.parent_revision is None and store.came_from_outside(current)
    return untouched and incoming.parent_revision is None and incoming.updated_at >= current.updated_at


def _unless_present(store: Reader, record: Record) -> list[Record]:
    present = store.is_forgotten(record.key) or store.stored_version(record)
    return [] if present else [record.sealed()]


def _descends(store: Reader, snapshot_id: str | None, ancestor_id: str | None) -> bool:
    return ancestor_id is None or any(s.snapshot_id == ancestor_id for s in store.chain(snapshot_id))


def _text(record: Note | Memory) -> str:
    return record.message if isinstance(record, Note) else record.text


def _v1_content(record: Record) -> Json:
    return {key: value for key, value in to_json(record).items() if key not in _OUR_KEYS}
