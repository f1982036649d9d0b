"""The review queue: Memory that may be stale, unapproved rules, concurrent edits and candidates.

The queue is not stored. It is derived on each call, and reads only the records that it lists or must judge.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.memory.approval import awaits_approval, by_a_person
from ctx_runtime.memory.policy import notice_of_rules, rules_retired_by
from ctx_runtime.memory.transitions import Transitioned, confirmed, transition
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import OPTIONAL, Json, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.evidence import StaleReason
from ctx_runtime.model.memory import MEMORY_CLASSES, RULE, Memory
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index import review_queue
from ctx_runtime.store.index.reader import Reader

Reason = Literal[StaleReason, "unapproved_rule", "conflict", "candidate"]
Verdict = Literal["approve", "reject"]
_Found = tuple[Reason, Memory | Note]


@frozen(kw_only=True)
class ListReview(Strict):
    limit: int = field(default=100, validator=not_negative)


@frozen
class ReviewItem:
    id: str
    kind: str
    reason: Reason
    record: Memory | Note
    # The record of which this one is a concurrent edit.
    other: Memory | Note | None = field(default=None, metadata=OPTIONAL)
    # The text of each rule that approving this one retires.
    retires_rules: tuple[str, ...] = field(default=(), metadata=OPTIONAL)


@frozen
class Queue:
    total: int
    counts: dict[str, int]
    items: tuple[ReviewItem, ...]
    # Memories whose changed files there was no time to parse. Asking again goes on from there.
    unchecked: int = field(default=0, metadata=OPTIONAL)


@frozen(kw_only=True)
class Settle(Strict):
    ids: tuple[str, ...]
    verdict: Verdict
    reason: str | None = None


@frozen
class ReviewResult:
    verdict: Verdict
    records: tuple[Memory | Note, ...]


@operation("review.list", "read")
def list_review(store: Reader, caller: Caller, request: ListReview) -> Queue:
    """List the records that need review, with the reason. Stale Memory is first: agents still get it."""
    memories = Memories(store, caller).for_lookup()
    waiting, plain = list(_flagged_records(memories)), list[_Candidates]()
    for reader in memories.stores:
        plain.append(candidates := _Candidates(reader, caller))
        waiting += (("conflict", memory) for memory in candidates.conflicts)
    counts = Counter[str](reason for reason, _ in waiting) + Counter(candidate=sum(map(len, plain)))
    rest: Iterator[_Found] = (("candidate", memory) for candidates in plain for memory in candidates)
    items = (
        ReviewItem(r.key, r.KIND, reason, r, _edited_record(memories, r), _rules_at_stake(memories, r))
        for reason, r in islice(chain(waiting, rest), min(request.limit, counts.total()))
    )
    return Queue(counts.total(), dict(counts), tuple(items), memories.unchecked)


@operation("review.settle", "write")
def settle(store: Reader, caller: Caller, request: Settle) -> HandlerResult[ReviewResult]:
    """Approve or reject records, all or none. Approving anchors a Memory to the code as it is."""
    if not request.ids:
        raise InvalidRequest(f"name the records to {request.verdict}; `ctx review` lists them")
    memories = Memories(store, caller)
    records, events = list[Memory | Note](), list[Event]()
    for record_id in dict.fromkeys(request.ids):
        if not store.revision_of(record_id, (Note.KIND, *MEMORY_CLASSES)):
            raise NotFound(f"there is no record {record_id!r} to review; `ctx review` lists them")
        record = store.find(Note, record_id) or memories.to_change(record_id)
        if isinstance(record, Note):
            note = _settled_note(record, caller, request.verdict)
            if note is not record:
                note = note.sealed()
                events.append(stored(note.status if note.status != record.status else "reviewed", note))
            records.append(note)
            continue
        if request.verdict == "approve":
            changed = _approved(store, caller, record, request.reason)
        else:
            changed = _rejected(store, caller, record, request.reason)
        records.append(memories.redacted(changed.memory))
        events += changed.events
    # Each was judged against the store as it was, so two changes to one record would lose the first.
    if twice := [key for key, n in Counter(event.record_id for event in events).items() if n > 1]:
        raise InvalidRequest(f"{twice[0]} is superseded by another of these; settle them one at a time")
    is_lost = request.reason and any(isinstance(record, Note) for record in records)
    notices: Json = {"warning": "`reason` has no effect on a Note, which keeps no history"} if is_lost else {}
    if request.verdict == "approve":
        notices |= notice_of_rules(memories, *(record for record in records if not isinstance(record, Note)))
    return HandlerResult(ReviewResult(request.verdict, tuple(records)), events, notices)


def _flagged_records(memories: Memories) -> Iterator[_Found]:
    """Verified Memory and Notes that need review. Only rules and records that can go stale are read."""
    for reader in memories.stores:
        verified = Memories(reader, memories.caller, with_user_store=False).for_lookup(["verified"])
        suspects = chain(
            verified.among(review_queue.ids_to_read(reader, "verified")), verified.newest_first(RULE)
        )
        listed = {suspect.key: suspect for suspect in suspects}
        # Those of one file are judged together, so that it is parsed once.
        listed |= {
            m.key: memories.flagged(m) for m in sorted(listed.values(), key=lambda m: m.anchored_paths)
        }
        for memory in listed.values():
            if memory.review_needed:
                yield memory.review_needed.reason, memory
            elif awaits_approval(reader, memory):
                yield "unapproved_rule", memory
    for note in memories.store.records(Note, status="open"):
        if note.conflicts_with:
            yield "conflict", note


class _Candidates:
    """A store's ordinary candidates, oldest first. A team can bring 100,000, so SQL counts them unread."""

    def __init__(self, store: Reader, caller: Caller) -> None:
        self._store, self._with_held = store, by_a_person(caller)
        self._visible = Memories(store, caller, with_user_store=False).for_lookup(["candidate"])
        ids = dict.fromkeys((*review_queue.ids_to_read(store, "candidate"), *store.expired(caller.now)))
        unusual = [m for m in map(store.unfiltered_memory, ids) if m and m.status == "candidate"]
        self.conflicts = [m for m in unusual if m.conflicts_with and m in self._visible]
        self._left_out = {
            m.key
            for m in unusual
            if (m.conflicts_with or m not in self._visible) and (self._with_held or not m.is_held)
        }

    def __len__(self) -> int:
        held = 0 if self._with_held else review_queue.count_held(self._store, MEMORY_CLASSES)
        return self._store.count_memories("candidate") - held - len(self._left_out)

    def __iter__(self) -> Iterator[Memory]:
        ids = review_queue.candidate_ids(self._store, with_held=self._with_held)
        return self._visible.among(key for key in ids if key not in self._left_out)


def _approved(store: Reader, caller: Caller, memory: Memory, reason: str | None) -> Transitioned:
    if awaits_approval(store, memory):
        return transition(store, caller, MemoryAnchors(store, caller).renewed(memory), "verify", reason)
    if lifecycle.as_of(memory, caller.now).status != "verified":
        return transition(store, caller, memory, "verify", reason)
    return confirmed(store, caller, memory, reason)


def _rejected(store: Reader, caller: Caller, memory: Memory, reason: str | None) -> Transitioned:
    """Reject a candidate. A record that was verified is retired instead, so that its history shows that."""
    never_verified = memory.status in ("candidate", "rejected")
    why = (reason or "").strip() or (memory.dispute and memory.dispute.reason) or "Rejected in review"
    return transition(store, caller, memory, "reject" if never_verified else "retire", why)


def _settled_note(note: Note, caller: Caller, verdict: Verdict) -> Note:
    status = "resolved" if verdict == "reject" else note.status
    if note.conflicts_with is None and status == note.status:
        return note
    return evolve(note, status=status, conflicts_with=None, updated_at=caller.now)


def _edited_record(memories: Memories, edit: Memory | Note) -> Memory | Note | None:
    if not (record_id := edit.conflicts_with):
        return None
    return memories.store.find(Note, record_id) or memories.get(record_id)


def _rules_at_stake(memories: Memories, record: Memory | Note) -> tuple[str, ...]:
    return () if isinstance(record, Note) else rules_retired_by(memories, record)
