"""The one rule for a record that comes from outside: a v1 file, an import, another machine.

A tombstone always wins. A known revision changes nothing. An edit of the current revision applies.
Concurrent edits keep both, for review. Absence never deletes, so it never comes here.
"""

from functools import cache

from attrs import evolve, fields

from ctx_runtime.model.context import Context, Focus, Note, Snapshot, state_hash
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import RECORD_CLASSES, Event, stored
from ctx_runtime.model.library import Imported
from ctx_runtime.model.memory import OWN_KEYS, Deadend, Knowledge, Memory
from ctx_runtime.model.reach import confined
from ctx_runtime.model.record import Record
from ctx_runtime.model.text import well_formed
from ctx_runtime.store.reader import Reader

# What a tool that knows only the v1 format may drop from a record without having edited it.
_OUR_KEYS = (
    "revision",
    "parentRevision",
    "earlierRevisions",
    "fingerprints",
    "fileDigests",
    "conflictsWith",
    *OWN_KEYS,
)
_NAMING_WORDS = ("id", "ids", "revision", "at", "with", "kind", "status", "scope")


class Unusable(ValueError):
    """The record cannot be taken in. The message says why."""


def merge(store: Reader, incoming: Record, source: str) -> list[Event]:
    """The events that take in a sealed record. Apply them before merging the next record.

    A Snapshot must come after its parent, and a Context after its Snapshots.
    """
    for name in _naming_fields(incoming.KIND):
        # Text may hold half a character, as JavaScript cuts it. SQLite can look nothing up by such a name.
        if (text := "".join(getattr(incoming, name) or "")) != well_formed(text):
            raise Unusable(f"its {name.replace('_', ' ')} is not valid Unicode")
    if store.is_forgotten(incoming.key) or store.knows_revision(incoming):
        return []
    current = store.find(type(incoming), incoming.key)
    kept: list[Record]
    if isinstance(incoming, Snapshot):
        kept = _merge_snapshot(store, incoming, current)
    elif isinstance(incoming, Context):
        kept = _merge_context(store, incoming, current)
    elif current is None:
        kept = [incoming]
    elif isinstance(incoming, Note | Knowledge | Deadend) and isinstance(current, Note | Knowledge | Deadend):
        kept = _merge_editable(store, incoming, current)
    elif isinstance(incoming, Imported) and isinstance(current, Imported):
        kept = [incoming] if incoming.replaces(current) else []
    elif isinstance(incoming, Focus) and isinstance(current, Focus):
        kept = [incoming] if incoming.updated_at > current.updated_at else []
    else:
        kept = []
    if isinstance(current, Knowledge | Deadend):
        kept = [confined(r, current) if isinstance(r, Knowledge | Deadend) else r for r in kept]
    return [stored("imported", record, source=source) for record in kept]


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
        note_id=f"note-conflict-{incoming.revision}",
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
    return [*([incoming] if winner is incoming else []), *_unless_held(store, note)]


def _merge_editable(store: Reader, incoming: Note | Memory, current: Note | Memory) -> list[Record]:
    if current.revision in incoming.lineage:
        return [incoming]
    if incoming.revision in current.lineage or _v1_content(incoming) == _v1_content(current):
        return []
    if incoming.parent_revision is None:
        # The writer knew nothing of revisions, so only the times can order the two.
        if _follows_an_import(store, incoming, current):
            return [incoming]
        if _words(incoming) == _words(current) and incoming.updated_at != current.updated_at:
            return [incoming] if incoming.updated_at > current.updated_at else []
    changes: Json = {incoming.ID_FIELD: f"{incoming.key}-{incoming.revision}", "conflicts_with": current.key}
    if not isinstance(incoming, Note):
        changes["status"] = "candidate"
    return _unless_held(store, evolve(incoming, revision=None, parent_revision=None, **changes))


def _follows_an_import(
    store: Reader, incoming: Context | Note | Memory, current: Context | Note | Memory
) -> bool:
    """Both are plain v1 records, and we have not touched ours: the later one is an edit of it."""
    untouched = current.parent_revision is None and store.came_from_outside(current)
    return untouched and incoming.parent_revision is None and incoming.updated_at >= current.updated_at


def _unless_held(store: Reader, record: Record) -> list[Record]:
    held = store.is_forgotten(record.key) or store.find(type(record), record.key)
    return [] if held else [record.sealed()]


def _descends(store: Reader, snapshot_id: str | None, ancestor_id: str | None) -> bool:
    return ancestor_id is None or any(s.snapshot_id == ancestor_id for s in store.chain(snapshot_id))


def _words(record: Note | Memory) -> str:
    return record.message if isinstance(record, Note) else record.text


def _v1_content(record: Record) -> Json:
    return {key: value for key, value in to_json(record).items() if key not in _OUR_KEYS}
