"""The reads behind the web panel: whether the store has changed, and what agents were given."""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from attrs import evolve, field, frozen

from ctx_runtime.api.handlers.project import pending_imports
from ctx_runtime.api.lookup import look_up
from ctx_runtime.base.clock import seconds_after
from ctx_runtime.memory.access import Memories
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.conversation import GIVEN, Given, GivenItem, Occasion, conversation_id
from ctx_runtime.model.convert import OPTIONAL, Strict, from_json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.library import Passage
from ctx_runtime.model.lifecycle import state_of
from ctx_runtime.model.memory import Memory, type_of
from ctx_runtime.model.record import not_negative
from ctx_runtime.model.turn import Turn
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.index.reader import Activity, Reader, position
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.revisions import revisions_of
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import one_line

_MOST = 1000
_PREVIEW_CHARS = 240
# A prompt's turn and its trace come from one request, and the trace may have waited in the writer's queue.
_TRACE_SECONDS = 5


@frozen(kw_only=True)
class Pulse:
    """Each value is opaque, and differs from the last one if that part of the store has changed."""

    # It also covers the user's Memory and HEAD, since both change what a record is shown with.
    records: str
    activity: str
    turns: str
    imports: str


@frozen(kw_only=True)
class ListInjections(Strict):
    limit: int = field(default=50, validator=not_negative)


@frozen(kw_only=True)
class InjectedItem:
    id: str
    why: str
    score: float | None
    # The record as it was given. Both are None for one that is forgotten or withheld.
    type: str | None
    preview: str | None
    # What it says now, if that is something else.
    current_preview: str | None = field(default=None, metadata=OPTIONAL)
    # Of a Memory, today: its state, and whether it was said to be wrong, or not to suit this prompt.
    state: str | None = field(default=None, metadata=OPTIONAL)
    feedback: Literal["wrong", "irrelevant"] | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class Injected:
    at: str
    occasion: Occasion
    conversation: str
    # Known only if the conversation's turns are stored.
    session: str | None
    # A few of the prompt's words.
    intent: str | None
    hint: str | None
    items: tuple[InjectedItem, ...]
    chars: int = 0
    # The stored turn that holds the whole prompt.
    turn: str | None = field(default=None, metadata=OPTIONAL)
    # What `memory.feedback` takes to name this prompt or error.
    prompt_hash: str | None = field(default=None, metadata=OPTIONAL)


@frozen
class Injections:
    injections: tuple[Injected, ...]
    more: bool


@operation("panel.pulse", "read", needs_index=True)
def pulse(store: Reader, caller: Caller, request: NoArguments) -> Pulse:
    """Give values that change when the store does. It is cheap enough to ask every second."""
    records = [position(seen, "records").seq for seen in stores_seen_from(store)]
    return Pulse(
        records=content_hash([records, caller.branch, caller.commit])[:16],
        activity=str(position(store, "activity").seq),
        turns=f"{position(store, 'turns').seq}:{position(store, 'records').seq}",
        imports=str(pending_imports(store)),
    )


@operation("panel.injections", "read", needs_index=True)
def list_injections(store: Reader, caller: Caller, request: ListInjections) -> Injections:
    """List what hooks and the proxy handed to agents, and why, newest first."""
    limit = min(request.limit, _MOST)
    sessions = {conversation_id(session): session for session in Turns(store).session_ids(_MOST)}
    found = list(islice(_occasions(store, limit + 1), limit + 1))
    listed = (
        Injected(
            at=at,
            occasion=given.occasion,
            conversation=conversation,
            session=sessions.get(conversation),
            intent=intent,
            hint=given.hint,
            items=tuple(_shown(store, caller, item, at, given) for item in given.items),
            chars=given.chars,
            turn=_prompt_turn(store, sessions.get(conversation), at) if given.occasion == "prompt" else None,
            prompt_hash=given.prompt_hash,
        )
        for at, conversation, intent, given in found[:limit]
    )
    return Injections(tuple(listed), len(found) > limit)


def _occasions(store: Reader, limit: int) -> Iterator[tuple[str, str, str | None, Given]]:
    """A prompt is traced right after what it was given. One that was given nothing has only its own trace."""
    prompts = {seen.seq: seen for seen in store.activity(PROMPT_SEEN, limit=limit)}
    traces = list(store.activity(GIVEN, limit=limit))
    asked: dict[int, Activity] = {}
    for trace in traces:
        prompt = prompts.get(trace.seq + 1)
        if prompt and trace.body["occasion"] == "prompt" and prompt.body["conversation"] == trace.subject:
            asked[trace.seq] = prompts.pop(prompt.seq)
    for seen in heapq.merge(traces, prompts.values(), key=lambda seen: -seen.seq):
        if seen.type == PROMPT_SEEN:
            yield seen.at, seen.body["conversation"], seen.body["intent"], Given(occasion="prompt")
        else:
            intent = asked[seen.seq].body["intent"] if seen.seq in asked else None
            yield seen.at, seen.subject, intent, from_json(seen.body, Given)


def _prompt_turn(store: Reader, session: str | None, at: str) -> str | None:
    turn = Turns(store).prompt_between(session, seconds_after(at, -_TRACE_SECONDS), at) if session else None
    return turn.turn_id if turn else None


def _shown(store: Reader, caller: Caller, item: GivenItem, at: str, given: Given) -> InjectedItem:
    shown = InjectedItem(id=item.id, why=item.why, score=item.score, type=None, preview=None)
    if (found := look_up(Memories(store, caller).for_lookup(), item.id)) is None:
        return shown
    record = found.record
    now = _preview(record, found.text)
    then = _as_given(store, record, item.revision, at) if isinstance(record, Memory | Context) else record
    preview = _preview(then, then.text if isinstance(then, Memory) else found.text)
    shown = evolve(shown, type=record.KIND, preview=preview, current_preview=now if now != preview else None)
    if not isinstance(record, Memory):
        return shown
    is_dismissed = given.prompt_hash in record.irrelevant_to
    return evolve(
        shown,
        type=type_of(then),
        state=state_of(record),
        feedback="wrong" if record.dispute else "irrelevant" if is_dismissed else None,
    )


def _as_given(store: Reader, record: Memory | Context, revision: str | None, at: str) -> Any:
    """A trace from before revisions were logged has only its time to go by."""
    if revision == record.revision:
        return record
    earlier = (old for seen in stores_seen_from(store) for old in revisions_of(seen, record))
    then = (old.record for old in earlier if (old.record.revision == revision if revision else old.at <= at))
    return next(then, record)


def _preview(record: Any, text: str) -> str:
    if isinstance(record, Context | Turn):
        text = record.title if isinstance(record, Context) else record.line
    # A passage is stored as it was imported, and was given with its secrets masked.
    return one_line(scrub(text) if isinstance(record, Passage) else text, _PREVIEW_CHARS)
