"""What waits for a person's judgement: Memory that may be stale, concurrent edits, and candidates."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.errors import InvalidRequest, NotFound
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.memory import MEMORY_CLASSES, Memory
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.memory import transitioned
from ctx_runtime.operations.table import Decision, operation
from ctx_runtime.store.reader import Reader
from ctx_runtime.workspace.evidence import Evidence

Reason = Literal["evidence_changed", "evidence_deleted", "conflict", "candidate"]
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
    records, events = [], []
    for record_id in dict.fromkeys(request.ids):
        record = _find(store, record_id)
        if record is None:
            raise NotFound(f"there is no record {record_id!r} to review; `ctx review` lists them")
        after: Memory | Note
        if isinstance(record, Note):
            after = _settled_note(record, caller, request.verdict)
        elif request.verdict == "approve":
            after = _approved(record, caller, evidence)
        else:
            after = _rejected(record, caller, request.reason)
        if after is not record:
            after = after.sealed()
            events.append(stored(after.status if after.status != record.status else "reviewed", after))
        records.append(after)
    return Decision(Settled(request.verdict, tuple(records)), events)


def _waiting(store: Reader, caller: Caller) -> Iterator[tuple[Reason, Memory | Note]]:
    evidence = Evidence(caller.worktree)
    for memory in _memories(store, "verified"):
        memory = evidence.flagged(memory, caller.branch)
        if memory.review_needed:
            yield memory.review_needed.reason, memory
    for note in store.records(Note, status="open"):
        if note.conflicts_with:
            yield "conflict", note
    for memory in _memories(store, "candidate"):
        yield "conflict" if memory.conflicts_with else "candidate", memory


def _memories(store: Reader, status: str) -> Iterator[Memory]:
    for cls in MEMORY_CLASSES.values():
        yield from store.records(cls, status=status)


def _find(store: Reader, record_id: str) -> Memory | Note | None:
    return store.memory(record_id) or store.find(Note, record_id)


def _approved(memory: Memory, caller: Caller, evidence: Evidence) -> Memory:
    if memory.status != "verified":
        return transitioned(memory, caller, "verify")
    if not memory.applies.covers_branch(caller.branch):
        branches = ", ".join(memory.applies.branches)
        raise InvalidRequest(f"{memory.key} holds only on {branches}; approve it there, beside its evidence")
    taken = evidence.fingerprint(memory.evidence, memory.fingerprints)
    if [evolve(f, commit=None) for f in taken] == [evolve(f, commit=None) for f in memory.fingerprints]:
        return memory
    return evolve(memory, fingerprints=taken, updated_at=caller.now)


def _rejected(memory: Memory, caller: Caller, reason: str | None) -> Memory:
    """A claim that was once verified is retired instead, so its trail shows that it was believed."""
    never_verified = memory.status in ("candidate", "rejected")
    why = (reason or "").strip() or "Rejected in review"
    return transitioned(memory, caller, "reject" if never_verified else "retire", why)


def _settled_note(note: Note, caller: Caller, verdict: Verdict) -> Note:
    status = "resolved" if verdict == "reject" else note.status
    if note.conflicts_with is None and status == note.status:
        return note
    return evolve(note, status=status, conflicts_with=None, updated_at=caller.now)
