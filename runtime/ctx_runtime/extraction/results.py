"""Storing what the model answered, exactly once.

Memory and the mark that its turns were read go to two streams, which no one append covers. So Memory goes
first, and the mark is the receipt on its last line. After a crash between the two, `recover` finds it there.
"""

from collections.abc import Collection, Iterator, Sequence

from attrs import evolve

from ctx_runtime.base.settings import AUTO_APPROVE
from ctx_runtime.extraction import summaries
from ctx_runtime.extraction.prompts import BadAnswer
from ctx_runtime.extraction.proposals import Proposal, proposals_in
from ctx_runtime.memory import transitions
from ctx_runtime.memory.save import Kept, keep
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
    store: Store, caller: Caller, purpose: Purpose, turns: Sequence[Turn], answer: str
) -> Reading | None:
    """None if one of the turns was erased while the model read it: nothing may be made from that."""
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
            reading = _keep_all(store, caller, proposals, evolve(reading, dropped=dropped))
    except BadAnswer as fault:
        reading = evolve(reading, error=str(fault))
    _mark(store, reading, events)
    return reading


def recover(store: Store, turns: Sequence[Turn]) -> Reading | None:
    """Finish a reading that began at one of these turns, if its Memory is stored already."""
    lines = ((turn, store.last_line_of(_request_id(turn.turn_id))) for turn in turns)
    first, line = next(((turn, line) for turn, line in lines if line), (turns[0], None))
    if line is None:
        return None
    only_known = Reading(session=first.session, purpose="memory", turns=(first.turn_id,))
    reading = from_json(line.body["receipt"], Reading) if line.body else only_known
    _mark(store, reading)
    return reading


def _keep_all(store: Store, caller: Caller, proposals: Sequence[Proposal], reading: Reading) -> Reading:

    def decide() -> Iterator[Event]:
        # One request's lines are added together, so each decision sees the store as it was before.
        nonlocal reading
        ids: list[str] = []
        events: list[Event] = []
        touched: set[str] = set()
        for proposal in proposals:
            kept = _kept(store.index, caller, proposal, touched)
            if kept.outcome != "declined" and kept.memory.key not in touched:
                events += [e for e in kept.events if e.record_id not in touched]
                touched |= {event.record_id for event in kept.events}
                ids.append(kept.memory.key)
        reading = evolve(reading, memories=tuple(ids), dropped=reading.dropped + len(proposals) - len(ids))
        yield from with_receipt(events, caller, to_json(reading)) if events else ()

    store.write(decide(), _request_id(reading.turns[0]), caller.now)
    return reading


def _kept(store: Reader, caller: Caller, proposal: Proposal, touched: Collection[str]) -> Kept:
    draft = proposal.draft
    kept = keep(store, caller, draft)
    if kept.outcome != "created":
        return kept
    near = filter(
        None, (store.unfiltered_memory(similar.id) for similar in kept.similar if similar.id not in touched)
    )
    old = next((other for other in near if _may_update(draft, other)), None)
    if old:
        kept = keep(store, caller, evolve(draft, supersedes=(old.key,)))
    # Only a person overrules what a person or an agent saved on purpose.
    contested = any(s.relation == "contradiction" and s.id != (old and old.key) for s in kept.similar)
    unopposed = not contested and (old is None or old.source == "model")
    if store.settings[AUTO_APPROVE] and type_of(draft) != RULE and proposal.spoken and unopposed:
        approved = transitions.transition(store, caller, kept.memory, "verify", "extraction.auto_approve")
        return evolve(kept, memory=approved.memory, events=(*kept.events, *approved.events))
    return kept


def _may_update(draft: Memory, other: Memory) -> bool:
    types = {type_of(draft), type_of(other)}
    return other.scope_id is None and (len(types) == 1 or types <= _CLAIMS)


def _mark(store: Store, reading: Reading, events: Sequence[Event] = ()) -> None:
    store.write([*events, about_session(TURNS_READ, reading.session, to_json(reading))])


def _request_id(first_turn_id: str) -> str:
    return f"extraction-{first_turn_id}"
