"""Store the model's answer exactly once.

An answer makes two writes: the new Memory, in the records stream, and a `Reading` that marks its turns as
read, in the turns stream. No single append covers both. Marking first could lose the Memory in a crash.
Storing first could have the model asked again, which costs a call and gives duplicates in other words.

So the Memory is written first, under a request id derived from the first turn, and its last line carries the
`Reading` as its receipt. `recover` looks for that request before the model is asked, and writes the missing
mark from the receipt.
"""

from collections.abc import Collection, Sequence

from attrs import evolve

from ctx_runtime.base.settings import AUTO_APPROVE
from ctx_runtime.extraction import summaries
from ctx_runtime.extraction.prompts import BadAnswer
from ctx_runtime.extraction.proposals import Proposal, proposals_in
from ctx_runtime.memory import transitions
from ctx_runtime.memory.save import SavedMemory, save_memory
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.extraction import TURNS_READ, Purpose, Reading
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.turn import Turn
from ctx_runtime.operations.receipts import with_receipt
from ctx_runtime.sessions.events import about_session
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.store import Store

# An update may change one of these kinds into another. Any other kind is updated only by its like.
_CLAIMS = {"fact", "lesson", "skill"}


def store_answer(
    store: Store,
    caller: Caller,
    purpose: Purpose,
    turns: Sequence[Turn],
    answer: str,
    *,
    may_verify: bool = True,
) -> Reading | None:
    """Store an answer. Returns None, storing nothing, if one of the turns was erased during the call."""
    stored = Turns(store.index)
    if not all(stored.find(turn.turn_id) for turn in turns):
        return None
    reading = Reading(session=turns[0].session, purpose=purpose, turns=tuple(t.turn_id for t in turns))
    events: list[Event] = []
    try:
        if purpose == "summary":
            events = summaries.summarised(stored, answer, turns)
        else:
            proposals, dropped = proposals_in(answer, turns, caller.now)
            reading = _save_all(store, caller, proposals, evolve(reading, dropped=dropped), may_verify)
    except BadAnswer as fault:
        reading = evolve(reading, error=str(fault))
    _mark_read(store, reading, events)
    return reading


def recover(store: Store, turns: Sequence[Turn]) -> Reading | None:
    """If a reading that began at one of these turns stored its Memory and then crashed, write its mark."""
    lines = ((turn, store.last_line_of(_request_id(turn.turn_id))) for turn in turns)
    first, line = next(((turn, line) for turn, line in lines if line), (turns[0], None))
    if line is None:
        return None
    only_known = Reading(session=first.session, purpose="memory", turns=(first.turn_id,))
    reading = from_json(line.body["receipt"], Reading) if line.body else only_known
    _mark_read(store, reading)
    return reading


def _save_all(
    store: Store, caller: Caller, proposals: Sequence[Proposal], reading: Reading, may_verify: bool
) -> Reading:
    """Store the proposals as one request, whose receipt is the finished `reading`."""
    ids, events, touched = list[str](), list[Event](), set[str]()
    # Every proposal is judged against the store as it was before, so a record may be changed only once.
    with store.transaction() as index:
        for proposal in proposals:
            saved = _save_proposal(index, caller, proposal, touched, may_verify)
            if saved.outcome != "declined" and saved.memory.key not in touched:
                events += [e for e in saved.events if e.record_id not in touched]
                touched |= {event.record_id for event in saved.events}
                ids.append(saved.memory.key)
    reading = evolve(reading, memories=tuple(ids), dropped=reading.dropped + len(proposals) - len(ids))
    if events:
        store.write(with_receipt(events, caller, to_json(reading)), _request_id(reading.turns[0]), caller.now)
    return reading


def _save_proposal(
    store: Reader, caller: Caller, proposal: Proposal, touched: Collection[str], may_verify: bool
) -> SavedMemory:
    """Save one proposal, superseding a similar record if there is one, and auto-approve it if allowed."""
    draft = proposal.draft
    saved = save_memory(store, caller, draft)
    if saved.outcome != "created":
        return saved
    near = filter(
        None, (store.unfiltered_memory(similar.id) for similar in saved.similar if similar.id not in touched)
    )
    old = next((other for other in near if _may_update(draft, other)), None)
    if old:
        saved = save_memory(store, caller, evolve(draft, supersedes=(old.key,)))
    # Only a person overrules what a person or an agent saved on purpose.
    contested = any(s.relation == "contradiction" and s.id != (old and old.key) for s in saved.similar)
    unopposed = not contested and (old is None or old.source == "model")
    if (
        may_verify
        and store.settings[AUTO_APPROVE]
        and type_of(draft) != RULE
        and proposal.spoken
        and unopposed
    ):
        approved = transitions.transition(store, caller, saved.memory, "verify", "extraction.auto_approve")
        return evolve(saved, memory=approved.memory, events=(*saved.events, *approved.events))
    return saved


def _may_update(draft: Memory, other: Memory) -> bool:
    types = {type_of(draft), type_of(other)}
    return other.scope_id is None and (len(types) == 1 or types <= _CLAIMS)


def _mark_read(store: Store, reading: Reading, events: Sequence[Event] = ()) -> None:
    store.write([*events, about_session(TURNS_READ, reading.session, to_json(reading))])


def _request_id(first_turn_id: str) -> str:
    return f"extraction-{first_turn_id}"
