"""Change an existing Memory: edit it, merge others into it, or give feedback on it."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import EditConflict, InvalidRequest
from ctx_runtime.memory import transitions
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.memory.approval import approved, awaits_approval, by_a_person, is_active_rule
from ctx_runtime.memory.drafts import anchored, checked_triggers, cleaned, expiry, scope_of
from ctx_runtime.memory.guards import require_enforceable, with_guards
from ctx_runtime.memory.handlers.learn import RecordUse, record_use
from ctx_runtime.memory.labels import TYPES, spelled
from ctx_runtime.memory.save import SECRET_WARNING, holds_a_secret, merged_with, with_new_evidence
from ctx_runtime.memory.similarity import plain
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import GIVEN, MATCHED, Given, conversation_id
from ctx_runtime.model.convert import OPTIONAL, Strict, from_json, to_json
from ctx_runtime.model.events import stored
from ctx_runtime.model.identity import new_id
from ctx_runtime.model.memory import RULE, Deadend, Dispute, Knowledge, Memory, type_of
from ctx_runtime.model.provenance import Sensitivity, least, strictest
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.id_prefixes import RECORD_ID
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.search.gate import prompt_hash
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.merge import claims_the_same
from ctx_runtime.store.revisions import revisions_of
from ctx_runtime.text.notices import describe_anchor
from ctx_runtime.text.typed_times import minute_warnings

FeedbackVerdict = Literal["helped", "wrong", "irrelevant", "confirm", "correct", "retire"]

_MOST_PROMPTS_KEPT = 16
_TRACES_READ = 1000


def _a_prompt_hash(_: object, __: object, value: str | None) -> None:
    if value is not None and not re.fullmatch("([0-9a-f]{3}){1,64}", value):
        raise ValueError("promptHash is not one that `ctx usage injections` lists")


@frozen(kw_only=True)
class EditMemory(Strict):
    """Omitted fields are unchanged. A list replaces the stored one."""

    id: str
    text: str | None = field(default=None, validator=not_blank)
    # Why a Deadend failed.
    failure: str | None = None
    type: str | None = field(default=None, validator=not_blank)
    title: str | None = None
    scope: str | None = field(default=None, validator=not_blank)
    scope_id: str | None = field(default=None, validator=not_blank)
    tags: tuple[str, ...] | None = None
    cues: tuple[str, ...] | None = None
    triggers: tuple[str, ...] | None = None
    # A rule's guards, each as `kind:pattern`.
    deny: tuple[str, ...] | None = None
    ask: tuple[str, ...] | None = None
    evidence: tuple[str, ...] | None = None
    expires: str | None = None
    sensitivity: Sensitivity | None = None
    # Why, for the history.
    reason: str | None = None
    # The revision that the caller read. The edit is refused if the Memory has said something else since.
    if_revision: str | None = field(default=None, validator=not_blank)

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.expires)


@frozen(kw_only=True)
class MergeMemories(Strict):
    # The first stays, unless `into` names another.
    ids: tuple[str, ...]
    into: str | None = field(default=None, metadata=RECORD_ID)
    text: str | None = field(default=None, validator=not_blank)
    reason: str | None = None


@frozen(kw_only=True)
class Feedback(Strict):
    id: str
    verdict: FeedbackVerdict
    reason: str | None = None
    # With `irrelevant`: the prompt that it did not suit. By default, the last with which it was given.
    prompt: str | None = field(default=None, validator=not_blank)
    # In place of `prompt`: the hash that `ctx usage injections` lists for it.
    prompt_hash: str | None = field(default=None, validator=_a_prompt_hash)
    # With `correct`: what is true now.
    text: str | None = field(default=None, validator=not_blank)

    def warnings(self) -> Iterator[str]:
        if self.reason and self.verdict == "helped":
            yield "`reason` has no effect: it is kept only with the verdicts `wrong` and `irrelevant`"
        if self.prompt and self.prompt_hash:
            yield "`promptHash` has no effect with `prompt`"
        if (self.prompt or self.prompt_hash) and self.verdict == "helped":
            yield "`prompt` has no effect with the verdict `helped`"


@frozen
class FeedbackResult:
    id: str
    verdict: FeedbackVerdict
    # False if this conversation had said so already.
    recorded: bool
    # After `confirm` or `correct`: the symbols and files that it is anchored to now.
    anchored_to: tuple[str, ...] = field(default=(), metadata=OPTIONAL)


@operation("memory.edit", "write")
def edit(store: Reader, caller: Caller, request: EditMemory) -> HandlerResult[Memory]:
    """Change a Memory in place. Its history keeps what it said before."""
    before = _changeable(store, caller, request.id)
    if request.if_revision not in (None, before.revision):
        _require_same_claim(store, before, request.if_revision)
    memory = _reworded(before, request.text, request.failure, request.type and spelled(request.type, TYPES))
    memory = evolve(memory, **_metadata_changes(caller, before, request))
    if request.scope or request.scope_id:
        scope = scope_of(store, caller, request.scope or before.scope, request.scope_id)
        transitions.require_within(before, scope)
        memory = evolve(memory, scope=scope[0], scope_id=scope[1])
    if memory == before:
        return HandlerResult(Memories(store, caller).flagged(before), notices={"outcome": "unchanged"})
    return _revised(store, caller, before, memory, "edited", request.reason)


@operation("memory.merge", "write")
def merge(store: Reader, caller: Caller, request: MergeMemories) -> HandlerResult[Memory]:
    """Merge records into one, which takes their evidence, tags and triggers. The others are retired."""
    ids = cleaned((request.into or "", *request.ids))
    if len(ids) < 2:
        raise InvalidRequest("name two records or more to merge; the first one stays")
    before, *others = (_changeable(store, caller, memory_id) for memory_id in ids)
    if before.status != "verified" and any(other.status == "verified" for other in others):
        raise InvalidRequest(f"{before.key} is a candidate; verify it, or name a verified record first")
    for other in others:
        if other.KIND != before.KIND:
            raise InvalidRequest("Knowledge and a Deadend cannot be merged")
        if is_active_rule(store, other) and not is_active_rule(store, before):
            raise InvalidRequest(f"{other.key} is an active rule; name it first, so that it stays one")
        transitions.require_within(other, (before.scope, before.scope_id))
        if other.applies.branches and other.applies.branches != before.applies.branches:
            raise InvalidRequest(f"{other.key} holds only on its branch; name it first, so that it stays so")
    memory = evolve(
        _reworded(merged_with(before, others), request.text),
        supersedes=cleaned((*before.supersedes, *ids[1:])),
        reinforced=before.reinforced + sum(other.reinforced + 1 for other in others),
        trust=least(record.trusted for record in (before, *others)),
    )
    memory = evolve(memory, rests_on=tuple(key for key in memory.rests_on if key not in ids))
    if request.text is None and any(map(MemoryAnchors(store, caller).review_needed, others)):
        raise InvalidRequest(
            "one of these may be stale; settle it with `ctx review`, or give the merged text"
        )
    merged = _revised(store, caller, before, memory, "absorbed", request.reason)
    retired = [
        event for other in others for event in transitions.replaced(other, memory, "merge", caller.now)
    ]
    return evolve(merged, events=[*retired, *merged.events])


@operation("memory.feedback", "write")
def feedback(store: Reader, caller: Caller, request: Feedback) -> HandlerResult[FeedbackResult]:
    """Report that a Memory helped, was irrelevant or is wrong. Or confirm, correct or retire a stale one.

    The first raises its rank. After `irrelevant` or `wrong`, the gate keeps it from prompts like that one.
    """
    if (request.text is not None) != (request.verdict == "correct"):
        raise InvalidRequest("the verdict `correct` needs `text`, the corrected claim, and no other takes it")
    if request.verdict in ("confirm", "correct", "retire"):
        return _settled(store, caller, request)
    memory = lifecycle.as_of(Memories(store, caller).to_change(request.id), caller.now)
    if request.verdict == "helped":
        once = f"helped:{memory.key}:{caller.session or new_id('call-', caller.now)}"
        kind: Any = memory.KIND
        used = record_use(store, caller, RecordUse(kind=kind, id=memory.key, event_id=once))
        return HandlerResult(FeedbackResult(memory.key, "helped", used.result.recorded), used.events)
    if not lifecycle.is_open(memory):
        raise InvalidRequest(f"{memory.key} is {lifecycle.state_of(memory)} already, so no agent is given it")
    hashed = (
        prompt_hash(request.prompt)
        if request.prompt
        else request.prompt_hash or _last_prompt(store, caller, memory.key)
    )
    if request.verdict == "irrelevant":
        return _irrelevant(memory, hashed, request)
    earlier = memory.dispute
    reason = (request.reason or "").strip() or (earlier.reason if earlier else "")
    hashed = hashed or (earlier.prompt_hash if earlier else None)
    if earlier and (earlier.reason, earlier.prompt_hash) == (reason, hashed):
        return HandlerResult(FeedbackResult(memory.key, "wrong", False))
    dispute = Dispute(reason=reason, at=caller.now, prompt_hash=hashed)
    disputed = memory.revised(dispute=dispute, updated_at=caller.now)
    return HandlerResult(
        FeedbackResult(memory.key, "wrong", True), [stored("disputed", disputed, reason=reason)]
    )


def _irrelevant(memory: Memory, hashed: str | None, request: Feedback) -> HandlerResult[FeedbackResult]:
    if not hashed and request.prompt:
        raise InvalidRequest("that prompt has no word by which it could be known again")
    if not hashed:
        raise InvalidRequest(
            f"no recent prompt or error was given {memory.key}; name the prompt with --prompt"
        )
    if hashed in memory.irrelevant_to:
        return HandlerResult(FeedbackResult(memory.key, "irrelevant", False))
    marked = memory.revised(irrelevant_to=(*memory.irrelevant_to, hashed)[-_MOST_PROMPTS_KEPT:])
    why = transitions.for_history(request.reason)
    return HandlerResult(FeedbackResult(memory.key, "irrelevant", True), [stored("dismissed", marked, **why)])


def _last_prompt(store: Reader, caller: Caller, memory_id: str) -> str | None:
    """The hash of the last prompt or error that drew it: in the caller's conversation, or else in any."""
    own = store.activity(GIVEN, conversation_id(caller.session), limit=_TRACES_READ) if caller.session else ()
    for trace in chain(own, store.activity(GIVEN, limit=_TRACES_READ)):
        if any(item["id"] == memory_id and item["why"] in MATCHED for item in trace.body.get("items", ())):
            return from_json(trace.body, Given).prompt_hash
    return None


def _settled(store: Reader, caller: Caller, request: Feedback) -> HandlerResult[FeedbackResult]:
    before = _changeable(store, caller, request.id)
    if before.status != "verified" or awaits_approval(store, before):
        raise InvalidRequest(
            f"{before.key} is not in force; the user can approve or reject it with `ctx review`"
        )
    if request.verdict == "retire":
        done = transitions.transition(store, caller, before, "retire", request.reason or "No longer true")
    elif plain((memory := _reworded(before, request.text)).text) != plain(before.text):
        edited = _revised(store, caller, before, memory, "edited", request.reason)
        done = transitions.Transitioned(edited.result, tuple(edited.events))
    elif before.dispute and not by_a_person(caller):
        raise InvalidRequest(f"{before.key} was reported as wrong, which the user settles with `ctx review`")
    else:
        done = transitions.confirmed(store, caller, before, request.reason)
    anchored_to = tuple(describe_anchor(to_json(anchor)) for anchor in done.memory.anchors)
    return HandlerResult(
        FeedbackResult(before.key, request.verdict, bool(done.events), anchored_to), done.events
    )


def _require_same_claim(store: Reader, memory: Memory, revision: str | None) -> None:
    """Feedback and repeats make revisions too, and are no reason to refuse an edit."""
    read = next((old for old, *_ in revisions_of(store, memory) if old.revision == revision), None)
    if read is None or not claims_the_same(read, memory):
        raise EditConflict(
            f"{memory.key} was changed since you read it, so nothing was saved; see `ctx history`"
        )


def _changeable(store: Reader, caller: Caller, memory_id: str) -> Memory:
    memories = Memories(store, caller).for_lookup()
    memory = lifecycle.as_of(memories.to_change(memory_id), caller.now)
    if memory not in memories:
        raise InvalidRequest(f"{memory.key} is not for this caller; the user can change it with `ctx edit`")
    if not lifecycle.is_open(memory):
        raise InvalidRequest(f"{memory.key} is {lifecycle.state_of(memory)}, so it cannot be changed")
    transitions.require_replaceable(store, caller, memory, (memory.scope, memory.scope_id))
    return memory


def _reworded(
    memory: Memory, text: str | None, failure: str | None = None, kind: str | None = None
) -> Memory:
    if (kind and (kind.strip() == "deadend") != isinstance(memory, Deadend)) or (
        failure is not None and isinstance(memory, Knowledge)
    ):
        raise InvalidRequest("Knowledge and a Deadend cannot become each other; save a new Memory")
    if isinstance(memory, Knowledge):
        return evolve(
            memory, statement=(text or memory.statement).strip(), kind=(kind or memory.kind).strip()
        )
    reason = memory.reason if failure is None else failure.strip()
    return evolve(memory, attempt=(text or memory.attempt).strip(), reason=reason)


def _metadata_changes(caller: Caller, memory: Memory, request: EditMemory) -> dict[str, Any]:
    asked: dict[str, Any] = {"guards": with_guards(memory.guards, request.deny, request.ask)}
    for name, read in (("tags", cleaned), ("cues", cleaned), ("triggers", checked_triggers)):
        if (items := getattr(request, name)) is not None:
            asked[name] = read(items)
    if request.evidence is not None:
        asked[memory.EVIDENCE_FIELD] = anchored(caller, request.evidence)
    if request.title is not None:
        asked["title"] = request.title.strip() or None
    if request.expires is not None:
        asked["expires_at"] = expiry(request.expires, caller.local_now)
    if request.sensitivity:
        is_lowered = strictest((request.sensitivity, memory.sensitivity)) != request.sensitivity
        if is_lowered and not by_a_person(caller):
            raise InvalidRequest(f"{memory.key} is {memory.sensitivity}, and only the user can lower that")
        asked["sensitivity"] = request.sensitivity
    return asked


def _revised(
    store: Reader, caller: Caller, before: Memory, memory: Memory, verb: str, reason: str | None
) -> HandlerResult[Memory]:
    notices = {"outcome": "merged" if verb == "absorbed" else verb}
    memory = with_new_evidence(store, caller, before, evolve(memory, updated_at=caller.now))
    if memory.text != before.text and by_a_person(caller):
        memory = evolve(memory, dispute=None)
    if holds_a_secret(memory) and not holds_a_secret(before):
        memory = evolve(memory, sensitivity=strictest((memory.sensitivity, "private")))
        notices["warning"] = SECRET_WARNING.format(id=memory.key)
    require_enforceable(memory)
    if type_of(memory) != RULE:
        memory = memory.with_approval(None)
    elif type_of(before) != RULE:
        if not by_a_person(caller):
            raise InvalidRequest("only the user can make a rule of a Memory, with `ctx edit ID --type rule`")
        memory = approved(store, memory) if memory.status == "verified" else memory
    memory = memory.sealed()
    return HandlerResult(memory, [stored(verb, memory, **transitions.for_history(reason))], notices)
