"""The reads behind the web panel: whether the store has changed, and what agents were given."""

import heapq
from collections.abc import Iterator
from itertools import islice

from attrs import field, frozen

from ctx_runtime.api.lookup import look_up
from ctx_runtime.memory.access import Memories
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.conversation import GIVEN, Given, GivenItem, Occasion, conversation_id
from ctx_runtime.model.convert import Strict, from_json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.library import Passage
from ctx_runtime.model.memory import Memory, type_of
from ctx_runtime.model.record import not_negative
from ctx_runtime.model.turn import Turn
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.index.reader import Activity, Reader, position
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import one_line

_MOST = 1000
_PREVIEW_CHARS = 240


@frozen(kw_only=True)
class Pulse:
    """Each value is opaque, and differs from the last one if that part of the store has changed."""

    # It also covers the user's Memory and HEAD, since both change what a record is shown with.
    records: str
    activity: str
    turns: str


@frozen(kw_only=True)
class ListInjections(Strict):
    limit: int = field(default=50, validator=not_negative)


@frozen(kw_only=True)
class InjectedItem:
    id: str
    why: str
    score: float | None
    # The record as it is now. Both are None for one that is forgotten or withheld.
    type: str | None
    preview: str | None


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
    )


@operation("panel.injections", "read", needs_index=True)
def list_injections(store: Reader, caller: Caller, request: ListInjections) -> Injections:
    """List what hooks and the proxy handed to agents, and why, newest first."""
    limit = min(request.limit, _MOST)
    sessions = {conversation_id(session.id): session.id for session in Turns(store).sessions(_MOST)}
    found = list(islice(_occasions(store, limit + 1), limit + 1))
    listed = (
        Injected(
            at=at,
            occasion=given.occasion,
            conversation=conversation,
            session=sessions.get(conversation),
            intent=intent,
            hint=given.hint,
            items=tuple(_shown(store, caller, item) for item in given.items),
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


def _shown(store: Reader, caller: Caller, item: GivenItem) -> InjectedItem:
    kind, text = _described(store, caller, item.id)
    preview = None if text is None else one_line(text, _PREVIEW_CHARS)
    return InjectedItem(id=item.id, why=item.why, score=item.score, type=kind, preview=preview)


def _described(store: Reader, caller: Caller, record_id: str) -> tuple[str | None, str | None]:
    if (found := look_up(Memories(store, caller).for_lookup(), record_id)) is None:
        return None, None
    record = found.record
    if isinstance(record, Memory):
        return type_of(record), found.text
    if isinstance(record, Context | Turn):
        return record.KIND, record.title if isinstance(record, Context) else record.line
    # A passage is stored as it was imported, and was given with its secrets masked.
    return record.KIND, scrub(found.text) if isinstance(record, Passage) else found.text
