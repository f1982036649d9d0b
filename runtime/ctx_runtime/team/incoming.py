"""Taking in what a team gives: records, which are held unless the team is trusted, and tombstones."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from attrs import evolve

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.erasure import eraser, selection
from ctx_runtime.library import skill_files
from ctx_runtime.memory.approval import is_active_rule
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.library import DocumentSource, Handoff, Imported, Passage, Skill
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.record import FromTeam
from ctx_runtime.store.batch import Batch
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import HELD, Index
from ctx_runtime.store.merge import TEAM, claims_the_same, edited_record, is_old_news, merge
from ctx_runtime.store.store import Store
from ctx_runtime.team import handoff, sync_state
from ctx_runtime.team.connection import Team
from ctx_runtime.team.policy import SHARED_CLASSES, Shared

_HELD = f"FROM records INDEXED BY records_held WHERE {HELD}"


def take_in(
    index: Index,
    batch: Batch,
    team: Team,
    record: Shared,
    author: str | None,
    ancestors: Collection[str] | None = None,
) -> bool:
    """Merge a sealed record, and say whether anything changed. Raises ValueError, and then nothing has."""
    if isinstance(record, Handoff):
        handoff.parts(record)
        sync_state.note_parts(index, parts := handoff.forgettable_parts(record))
        for forgotten in filter(index.is_forgotten, parts):
            sync_state.look_again_at(index, team, forgotten)
    if index.is_forgotten(record.key) or is_old_news(index, record, ancestors):
        return False
    if isinstance(record, Skill) and record.status != "removed":
        try:
            skill_files.unpacked(record.files)
        except InvalidRequest as fault:
            raise ValueError(f"{fault}; change a skill with `ctx skills publish`") from None
    with batch.all_or_nothing():
        arrived = _as_arrived(index, team, record, author)
        batch.add(events := merge(index, arrived, TEAM, ancestors))
        if isinstance(arrived, Handoff) and arrived.status == "active":
            handoff.unpack(index, batch, arrived)
    return bool(events)


def belongs_to(record: Shared) -> list[str]:
    """The ids of the records that it cannot outlive, if it comes from a machine that had not heard."""
    if isinstance(record, Handoff):
        return handoff.forgettable_parts(record)
    if isinstance(record, Passage):
        return [record.document_id, record.source_id]
    if isinstance(record, Imported):
        return [] if isinstance(record, DocumentSource) else [getattr(record, "source_id", "")]
    return [edited_record(to_json(record)) or ""]


def forget(store: Store, tombstones: Collection[str], records: Iterable[Shared]) -> int:
    """Erase what the team has forgotten, as `ctx forget` would. Says how many of those were here.

    Any of the arriving `records` that belongs to something forgotten gets a tombstone too.
    """
    index = store.index
    orphans = [
        record.key
        for record in records
        if any(owner in tombstones or index.is_forgotten(owner) for owner in belongs_to(record))
    ]
    news = [key for key in dict.fromkeys((*tombstones, *orphans)) if not index.is_forgotten(key)]
    targets, absent = [], []
    for record_id in news:
        if index.db.execute("SELECT 1 FROM records WHERE id = ?", (record_id,)).fetchone():
            # A Snapshot goes only with its Context.
            with suppress(NotFound):
                targets += selection.by_ids(index, [record_id])
        else:
            absent.append(record_id)
    if absent:
        store.erase("records", absent)
    if targets or (tombstones and eraser.read_pending(store.layout)):
        eraser.finish(store, eraser.begin(store, targets, None))
    return len(news) - len(absent)


def held_records(store: Reader, after: int = 0) -> Iterator[tuple[int, Shared]]:
    """Each with its place in the index, from which a later call can go on."""
    rows = store.db.execute(f"SELECT num, id, kind {_HELD} AND num > ? ORDER BY num", (after,))
    return ((num, record) for num, key, kind in rows if (record := store.find(SHARED_CLASSES[kind], key)))


def count_waiting(store: Reader) -> int:
    """Passages go with their document, and are not counted."""
    return int(store.db.execute(f"SELECT count(*) {_HELD} AND kind != 'passage'").fetchone()[0])


def needs_a_look(record: Shared) -> bool:
    """What trusting its team does not accept."""
    return isinstance(record, Memory) and (type_of(record) == RULE or record.conflicts_with is not None)


def _as_arrived(store: Reader, team: Team, record: Shared, author: str | None) -> Shared:
    given = FromTeam(team=team.name, author=author, revision=record.revision)
    if record.status != record.IN_FORCE:
        return evolve(record, from_team=given)
    ours = store.find(type(record), record.key)
    in_force = ours is not None and ours.status == ours.IN_FORCE
    # A source is only a name, and holding it would hide the documents that are in force under it.
    accepted = bool(ours and in_force and (isinstance(ours, DocumentSource) or claims_the_same(record, ours)))
    if isinstance(record, Memory) and type_of(record) == RULE:
        # The approval is a seal of the rule's wording and reach, and so holds only while those stay.
        approval = ours.local_approval if isinstance(ours, Memory) else None
        rule = evolve(record, from_team=evolve(given, approval=approval))
        if (accepted or team.trusted) and is_active_rule(store, rule):
            return rule
    elif accepted or team.trusted:
        return evolve(record, from_team=given)
    held: Json = {"status": "candidate", "from_team": evolve(given, held=True)}
    return evolve(record, **held)
