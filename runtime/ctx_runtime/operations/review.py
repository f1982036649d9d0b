"""What waits for a person's judgement: Memory that may be stale, concurrent edits, and candidates."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.errors import InvalidRequest, NotFound
from ctx_runtime.memory.approval import awaits_approval
from ctx_runtime.memory.changes import Changed, require_disclosable, transition
from ctx_runtime.memory.standing import Doubts, may_look_at
from ctx_runtime.memory.user_store import stores_seen_from
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.memory import MEMORY_CLASSES, Memory
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.table import Decision, operation
from ctx_runtime.store.reader import Reader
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
    counts, items = Counter[str](), list[Waiting]()
    for reason, record in _waiting(store, caller):
        counts[reason] += 1
        if len(items) < request.limit:
            other = _find(store, record.conflicts_with) if record.conflicts_with else None
            items.append(Waiting(record.key, record.KIND, reason, record, other))
    return Queue(counts.total(), dict(counts), tuple(items))


@operation("review.settle", "write")
def settle(store: Reader, caller: Caller, request: Settle) -> Decision[Settled]:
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
    return Decision(Settled(request.verdict, tuple(records)), events)


def _waiting(store: Reader, caller: Caller) -> Iterator[tuple[Reason, Memory | Note]]:
    doubts, stores = Doubts(store, caller), stores_seen_from(store)
    for seen in stores:
        for memory in map(doubts.shown, _memories(seen, caller, "verified")):
            if memory.review_needed:
                yield memory.review_needed.reason, memory
            elif awaits_approval(seen, memory):
                yield "unapproved_rule", memory
    for note in store.records(Note, status="open"):
        if note.conflicts_with:
            yield "conflict", note
    for seen in stores:
        for memory in _memories(seen, caller, "candidate"):
            yield "conflict" if memory.conflicts_with else "candidate", memory


def _memories(store: Reader, caller: Caller, status: str) -> Iterator[Memory]:
    for cls in MEMORY_CLASSES.values():
        listed: Iterator[Memory] = store.records(cls, status=status)
        yield from (m for m in listed if not m.has_expired(caller.now) and may_look_at(m, caller))


def _find(store: Reader, record_id: str) -> Memory | Note | None:
    return store.memory(record_id) or store.find(Note, record_id)


def _approved(store: Reader, caller: Caller, memory: Memory, evidence: Evidence) -> Changed:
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
        return Changed(memory)
    reviewed = memory.revised(
        fingerprints=taken, dispute=None, outlived=(*memory.outlived, *fallen), updated_at=caller.now
    )
    return Changed(reviewed, (stored("reviewed", reviewed),))


def _rejected(store: Reader, caller: Caller, memory: Memory, reason: str | None) -> Changed:
    """A claim that was once verified is retired instead, so its trail shows that it was believed."""
    never_verified = memory.status in ("candidate", "rejected")
    why = (reason or "").strip() or (memory.dispute and memory.dispute.reason) or "Rejected in review"
    return transition(store, caller, memory, "reject" if never_verified else "retire", why)


def _settled_note(note: Note, caller: Caller, verdict: Verdict) -> Note:
    status = "resolved" if verdict == "reject" else note.status
    if note.conflicts_with is None and status == note.status:
        return note
    return evolve(note, status=status, conflicts_with=None, updated_at=caller.now)
