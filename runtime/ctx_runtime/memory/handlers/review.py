"""The review queue: Memory that may be stale, unapproved rules, concurrent edits and candidates.

The queue is not stored. It is derived on each call, and reads only the records that it lists or must judge.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal, get_args

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.memory.access import OPEN_STATUSES, Memories
from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.memory.approval import awaits_approval, by_a_person
from ctx_runtime.memory.labels import type_meant
from ctx_runtime.memory.policy import notice_of_rules, rules_retired_by
from ctx_runtime.memory.transitions import Transitioned, confirmed, transition
from ctx_runtime.memory.undo import without_verdict
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import OPTIONAL, Json, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.evidence import StaleReason
from ctx_runtime.model.memory import MEMORY_CLASSES, RULE, Memory, type_of
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index import review_queue
from ctx_runtime.store.index.listing import holds_words, newest_memory_ids
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import copy_of

Reason = Literal[StaleReason, "unapproved_rule", "conflict", "candidate"]
Verdict = Literal["approve", "reject"]
_Found = tuple[Reason, Memory | Note]


@frozen(kw_only=True)
class ListReview(Strict):
    # Only those that hold each of these words, or parts of words, in their text or id.
    query: str = ""
    # `deadend`, or a kind of Knowledge.
    type: str | None = field(default=None, validator=not_blank)
    # Only those that wait for this reason. `stale` stands for every reason why a Memory may be stale.
    waiting_as: Literal["stale", "unapproved_rule", "conflict", "candidate"] | None = None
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
    # Every Memory that approving this one retires.
    retires: tuple[Memory, ...] = field(default=(), metadata=OPTIONAL)
    # The retired premises for which it is flagged. An agent is not shown retired text unless it asks.
    premises: tuple[Memory, ...] = field(default=(), metadata=OPTIONAL)
    # One request settles the records of one store, so this one cannot be settled along with a project's.
    in_user_store: bool = field(default=False, metadata=OPTIONAL)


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


@frozen(kw_only=True)
class UndoVerdicts(Strict):
    ids: tuple[str, ...]


@frozen
class Undone:
    records: tuple[Memory | Note, ...]


@operation("review.list", "read")
def list_review(store: Reader, caller: Caller, request: ListReview) -> Queue:
    """List the records that need review, with the reason. Stale Memory is first: agents still get it."""
    memories = Memories(store, caller).for_lookup()
    request = evolve(request, type=type_meant(memories, request.type))
    waiting, plain = list(_flagged_records(memories)), list[_Candidates]()
    for reader in memories.stores:
        candidates = _Candidates(reader, caller, request)
        if request.waiting_as in (None, "candidate"):
            plain.append(candidates)
        waiting += (("conflict", memory) for memory in candidates.conflicts)
    waiting = [found for found in waiting if _is_wanted(memories, request, *found)]
    counts = Counter[str](reason for reason, _ in waiting) + Counter(candidate=sum(map(len, plain)))
    rest: Iterator[_Found] = (("candidate", memory) for candidates in plain for memory in candidates)
    page = islice(chain(waiting, rest), min(request.limit, counts.total()))
    items = (_item(memories, *found) for found in page)
    return Queue(counts.total(), dict(counts), tuple(items), memories.unchecked)


@operation("review.settle", "write")
def settle(store: Reader, caller: Caller, request: Settle) -> HandlerResult[ReviewResult]:
    """Approve or reject records, all or none. Approving anchors a Memory to the code as it is."""
    if not request.ids:
        raise InvalidRequest(f"name the records to {request.verdict}; `ctx review` lists them")
    memories = Memories(store, caller)
    records, events = list[Memory | Note](), list[Event]()
    for record_id in dict.fromkeys(request.ids):
        record = _to_settle(memories, record_id)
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


@operation("review.undo", "write")
def undo(store: Reader, caller: Caller, request: UndoVerdicts) -> HandlerResult[Undone]:
    """Take back the latest verdict on each record, all or none, with whatever that verdict retired."""
    if not request.ids:
        raise InvalidRequest("name the records whose verdict to take back")
    if not by_a_person(caller):
        raise InvalidRequest("only the user can take a verdict back, with `ctx review ID undo`")
    records, events, shared = list[Memory | Note](), list[Event](), list[str]()
    for record_id in dict.fromkeys(request.ids):
        judged = _to_settle(Memories(store, caller), record_id)
        if (undone := without_verdict(store, caller, judged)) is None:
            raise InvalidRequest(
                f"the last change to {record_id} was no verdict, so nothing was taken back; see `ctx history`"
            )
        records.append(undone[0])
        events += undone[1]
        copy = copy_of(store, record_id)
        if (
            copy
            and copy.revision == judged.revision != undone[0].revision
            and undone[0].status == "candidate"
        ):
            shared.append(record_id)
    warning = f"the team was sent {', '.join(shared)} already; approve and then retire it to end it for them"
    return HandlerResult(Undone(tuple(records)), events, {"warning": warning} if shared else {})


def _to_settle(memories: Memories, record_id: str) -> Memory | Note:
    if not memories.store.revision_of(record_id, (Note.KIND, *MEMORY_CLASSES)):
        raise NotFound(f"there is no record {record_id!r} to review; `ctx review` lists them")
    return memories.store.find(Note, record_id) or memories.to_change(record_id)


def _is_wanted(memories: Memories, request: ListReview, reason: Reason, record: Memory | Note) -> bool:
    return (
        request.waiting_as in (None, "stale" if reason in get_args(StaleReason) else reason)
        and request.type in (None, record.KIND if isinstance(record, Note) else type_of(record))
        and (
            not request.query
            or any(holds_words(store, record.KIND, record.key, request.query) for store in memories.stores)
        )
    )


def _item(memories: Memories, reason: Reason, record: Memory | Note) -> ReviewItem:
    item = ReviewItem(record.key, record.KIND, reason, record, _edited_record(memories, record))
    if isinstance(record, Note):
        return item
    superseded = record.supersedes if record.status == "candidate" else ()
    premises = record.review_needed.premises if record.review_needed and by_a_person(memories.caller) else ()
    return evolve(
        item,
        retires_rules=rules_retired_by(memories, record),
        retires=tuple(memories.for_lookup(OPEN_STATUSES).among(superseded)),
        premises=tuple(memories.among(premises)),
        in_user_store=not memories.store.revision_of(record.key),
    )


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

    def __init__(self, store: Reader, caller: Caller, request: ListReview) -> None:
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
        self._filtered: list[str] | None = None
        if request.query or request.type:
            held = set() if self._with_held else {key for _, key in review_queue.held_ids(store)}
            matching = newest_memory_ids(store, ["candidate"], request.type, request.query)
            self._filtered = [key for key in matching if key not in held and key not in self._left_out][::-1]

    def __len__(self) -> int:
        if self._filtered is not None:
            return len(self._filtered)
        held = 0 if self._with_held else review_queue.count_held(self._store, MEMORY_CLASSES)
        return self._store.count_memories("candidate") - held - len(self._left_out)

    def __iter__(self) -> Iterator[Memory]:
        if self._filtered is not None:
            return self._visible.among(self._filtered)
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
