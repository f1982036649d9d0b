"""Merge what arrives from a team, through Git or a database: records and tombstones.

A teammate's text must not reach this user's model unreviewed. So an arriving record is *held*: stored as a
candidate until a person accepts it. That is skipped if the team is trusted, or if the same claim is accepted
here already. A rule is held even then, unless this user's approval still matches it.
"""

from collections.abc import Collection, Iterable, Iterator

from attrs import evolve

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.erasure.eraser import follow_tombstones
from ctx_runtime.library import skill_files
from ctx_runtime.memory.approval import is_active_rule
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.kinds import SHARED_KINDS
from ctx_runtime.model.library import DocumentSource, Handoff, Imported, Passage, Skill
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.record import FromTeam
from ctx_runtime.store.index import review_queue
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import note_parts
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.merge import TEAM, claims_the_same, edited_record, is_already_merged, merge
from ctx_runtime.store.store import Store
from ctx_runtime.team import handoff, sync_state
from ctx_runtime.team.connection import Team
from ctx_runtime.team.policy import Shared, find_shared


def merge_from_team(
    index: Index, team: Team, record: Shared, author: str | None, ancestors: Collection[str] | None
) -> list[Event]:
    """The events that merge a sealed record. Raises ValueError if it cannot be used."""
    if isinstance(record, Handoff):
        handoff.parts(record)
        note_parts(index, parts := handoff.forgettable_parts(record))
        for forgotten in filter(index.is_forgotten, parts):
            sync_state.recheck(index, team, forgotten)
    if index.is_forgotten(record.key) or is_already_merged(index, record, ancestors):
        return []
    if isinstance(record, Skill) and record.status != "removed":
        try:
            skill_files.unpacked(record.files)
        except InvalidRequest as fault:
            raise ValueError(f"{fault}; change a skill with `ctx skills publish`") from None
    arrived = _as_arrived(index, team, record, author)
    events = merge(index, arrived, TEAM, ancestors)
    if isinstance(arrived, Handoff) and arrived.status == "active":
        events += handoff.unpack(index, arrived)
    return events


def belongs_to(record: Shared) -> list[str]:
    """The ids of the records that this one is part of or copies. If one is forgotten, this must be too."""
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
    return follow_tombstones(store, "records", news) if news or tombstones else 0


def held_records(store: Reader, after: int = 0) -> Iterator[tuple[int, Shared]]:
    """The held records, each with its position in the index, which a later call can pass as `after`."""
    for num, key in review_queue.held_ids(store, after):
        if record := find_shared(store, key):
            yield num, record


def count_waiting(store: Reader) -> int:
    """Passages go with their document, and are not counted."""
    return review_queue.count_held(store, [kind for kind in SHARED_KINDS if kind != Passage.KIND])


def needs_review(record: Shared) -> bool:
    """Whether a person must accept it even from a trusted team: a rule, or a conflicting edit."""
    return isinstance(record, Memory) and (type_of(record) == RULE or record.conflicts_with is not None)


def _as_arrived(store: Reader, team: Team, record: Shared, author: str | None) -> Shared:
    """The record as it is stored here: marked with its origin, and held unless it may take effect at once."""
    given = FromTeam(team=team.name, author=author, revision=record.revision)
    if record.status != record.IN_FORCE:
        return evolve(record, from_team=given)
    ours = store.stored_version(record)
    in_force = ours is not None and ours.status == ours.IN_FORCE
    # A source is only a name, and holding it would hide the documents that are accepted under it.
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
