"""What waits for a person's judgement: Memory that may be stale, concurrent edits, and candidates."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.memory.access import Doubts, may_look_at
from ctx_runtime.memory.approval import awaits_approval, by_a_person
from ctx_runtime.memory.transitions import Transitioned, require_disclosable, transition
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.memory import MEMORY_CLASSES, RULE, Knowledge, Memory
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.attributes import IN_QUESTION
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import HELD
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.workspace.evidence import Evidence

Reason = Literal[
    "evidence_changed",
    "evidence_deleted",
    "reported_wrong",
    "premise_retired",
    "unapproved_rule",
    "conflict",
    "candidate",
]
Verdict = Literal["approve", "reject"]
_Found = tuple[Reason, Memory | Note]

_HELD = f"FROM records INDEXED BY records_held WHERE {HELD} AND kind IN {tuple(MEMORY_CLASSES)}"


@frozen(kw_only=True)
class ListReview(Strict):
    limit: int = field(default=100, validator=not_negative)


@frozen
class Waiting:
    id: str
    kind: str
    reason: Reason
    record: Memory | Note
    # The record of which this one is a concurrent edit.
    other: Memory | Note | None = field(default=None, metadata=OPTIONAL)


@frozen
class Queue:
    total: int
    counts: dict[str, int]
    items: tuple[Waiting, ...]


@frozen(kw_only=True)
class Settle(Strict):
    ids: tuple[str, ...]
    verdict: Verdict
    reason: str | None = None


@frozen
class Settled:
    verdict: Verdict
    records: tuple[Memory | Note, ...]


@operation("review.list", "read")
def list_review(store: Reader, caller: Caller, request: ListReview) -> Queue:
    """List what waits for review, each with the reason. Stale Memory is first: agents are given it."""
    stores = stores_seen_from(store)
    waiting, plain = list(_in_doubt(store, caller, stores)), list[_Candidates]()
    for seen in stores:
        plain.append(candidates := _Candidates(seen, caller))
        waiting += (("conflict", memory) for memory in candidates.conflicts)
    counts = Counter[str](reason for reason, _ in waiting) + Counter(candidate=sum(map(len, plain)))
    rest: Iterator[_Found] = (("candidate", memory) for candidates in plain for memory in candidates)
    items = (
        Waiting(r.key, r.KIND, reason, r, _find(store, r.conflicts_with) if r.conflicts_with else None)
        for reason, r in islice(chain(waiting, rest), min(request.limit, counts.total()))
    )
    return Queue(counts.total(), dict(counts), tuple(items))


@operation("review.settle", "write")
def settle(store: Reader, caller: Caller, request: Settle) -> HandlerResult[Settled]:
    """Approve or reject records, all or none. Approving takes new fingerprints of the evidence."""
    if not request.ids:
        raise InvalidRequest(f"name the records to {request.verdict}; `ctx review` lists them")
    evidence = Evidence(caller.worktree)
    records, events = list[Memory | Note](), list[Event]()
    for record_id in dict.fromkeys(request.ids):
        record = _find(store, record_id)
        if record is None:
            raise NotFound(f"there is no record {record_id!r} to review; `ctx review` lists them")
        if isinstance(record, Note):
            note = _settled_note(record, caller, request.verdict)
            if note is not record:
                note = note.sealed()
                events.append(stored(note.status if note.status != record.status else "reviewed", note))
            records.append(note)
            continue
        if request.verdict == "approve":
            changed = _approved(store, caller, record, evidence)
        else:
            changed = _rejected(store, caller, record, request.reason)
        records.append(changed.memory)
        events += changed.events
    # Each was judged against the store as it was, so two changes to one record would lose the first.
    if twice := [key for key, n in Counter(event.record_id for event in events).items() if n > 1]:
        raise InvalidRequest(f"{twice[0]} is superseded by another of these; settle them one at a time")
    return HandlerResult(Settled(request.verdict, tuple(records)), events)


def _in_doubt(store: Reader, caller: Caller, stores: list[Reader]) -> Iterator[_Found]:
    """Of the verified Memories, only the rules and those with evidence, a premise or a dispute are read."""
    doubts = Doubts(store, caller)
    for seen in stores:
        # Only in this order are they found by the index on the owner.
        rules = seen.records(Knowledge, owner=RULE, newest_first=True)
        suspects = {m.key: m for m in chain(_in_question(seen, "verified"), rules) if m.status == "verified"}
        for memory in (doubts.shown(m) for m in suspects.values() if _is_for(m, caller)):
            if memory.review_needed:
                yield memory.review_needed.reason, memory
            elif awaits_approval(seen, memory):
                yield "unapproved_rule", memory
    for note in store.records(Note, status="open"):
        if note.conflicts_with:
            yield "conflict", note


class _Candidates:
    """A store's plain candidates, oldest first. They are counted unread, since a team can bring 100,000."""

    def __init__(self, store: Reader, caller: Caller) -> None:
        expired = (memory for memory in store.expired(caller.now) if memory.status == "candidate")
        unusual = {memory.key: memory for memory in chain(_in_question(store, "candidate"), expired)}
        self.conflicts = [m for m in unusual.values() if m.conflicts_with and _is_for(m, caller)]
        # What a team gave is for a person's eyes until it is accepted.
        self._store, self._hides_held = store, not by_a_person(caller)
        self._apart = {
            key
            for key, m in unusual.items()
            if (m.conflicts_with or not _is_for(m, caller)) and not (self._hides_held and m.is_held)
        }

    def __len__(self) -> int:
        every = sum(self._store.count(kind, "candidate") for kind in MEMORY_CLASSES)
        held = self._store.db.execute(f"SELECT count(*) {_HELD}").fetchone()[0] if self._hides_held else 0
        return int(every - held - len(self._apart))

    def __iter__(self) -> Iterator[Memory]:
        unheld = f"AND num NOT IN (SELECT num {_HELD})" if self._hides_held else ""
        query = f"SELECT id FROM records WHERE kind = ? AND status = 'candidate' {unheld} ORDER BY at, num"
        for kind in MEMORY_CLASSES:
            with closing(self._store.db.execute(query, (kind,))) as rows:
                yield from filter(
                    None, (self._store.memory(key) for (key,) in rows if key not in self._apart)
                )


def _in_question(store: Reader, status: str) -> Iterator[Memory]:
    """In the order of their making."""
    query = (
        "SELECT id FROM marks CROSS JOIN records USING (id) WHERE mark = ? AND value = ? "
        "ORDER BY kind DESC, num"
    )
    rows = store.db.execute(query, (IN_QUESTION, status)).fetchall()
    return filter(None, (store.memory(key) for (key,) in rows))


def _is_for(memory: Memory, caller: Caller) -> bool:
    return not memory.has_expired(caller.now) and may_look_at(memory, caller)


def _find(store: Reader, record_id: str) -> Memory | Note | None:
    return store.memory(record_id) or store.find(Note, record_id)


def _approved(store: Reader, caller: Caller, memory: Memory, evidence: Evidence) -> Transitioned:
    require_disclosable(memory, caller)
    if not lifecycle.is_living(memory, caller.now) or awaits_approval(store, memory):
        return transition(store, caller, memory, "verify")
    if not memory.applies.covers_branch(caller.branch):
        branches = ", ".join(memory.applies.branches)
        raise InvalidRequest(f"{memory.key} holds only on {branches}; approve it there, beside its evidence")
    taken = evidence.fingerprint(memory.evidence, memory.fingerprints)
    same = [evolve(f, commit=None) for f in taken] == [evolve(f, commit=None) for f in memory.fingerprints]
    fallen = Doubts(store, caller).fallen_premises(memory)
    if same and not fallen and not memory.dispute:
        return Transitioned(memory)
    reviewed = memory.revised(
        fingerprints=taken, dispute=None, outlived=(*memory.outlived, *fallen), updated_at=caller.now
    )
    return Transitioned(reviewed, (stored("reviewed", reviewed),))


def _rejected(store: Reader, caller: Caller, memory: Memory, reason: str | None) -> Transitioned:
    """A claim that was once verified is retired instead, so its trail shows that it was believed."""
    never_verified = memory.status in ("candidate", "rejected")
    why = (reason or "").strip() or (memory.dispute and memory.dispute.reason) or "Rejected in review"
    return transition(store, caller, memory, "reject" if never_verified else "retire", why)


def _settled_note(note: Note, caller: Caller, verdict: Verdict) -> Note:
    status = "resolved" if verdict == "reject" else note.status
    if note.conflicts_with is None and status == note.status:
        return note
    return evolve(note, status=status, conflicts_with=None, updated_at=caller.now)
