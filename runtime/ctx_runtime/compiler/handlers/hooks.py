"""What an agent is told at each event of its host. These are reads: they leave traces, and no record."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from ctx_runtime.base.clock import epoch_ms
from ctx_runtime.base.settings import (
    CAPTURE,
    MAX_INJECTED,
    PACK_EVERY_TURN,
    PHASE_HINTS,
    PROMPT_BUDGET,
    RECALL_MODE,
    STARTUP_BUDGET,
)
from ctx_runtime.compiler import candidates
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.frame import BYTE_LIMIT, Framed, frame
from ctx_runtime.compiler.hints import Hint, checkpoint_command, due_hint
from ctx_runtime.compiler.injection_log import InjectionLog, read_injection_log
from ctx_runtime.compiler.manifest import Scenario
from ctx_runtime.compiler.pack import framed_pack
from ctx_runtime.compiler.passages import passages_for
from ctx_runtime.compiler.rules import rules_text
from ctx_runtime.memory.recall import MemoryQuery, recall
from ctx_runtime.memory.triggers import active_rules, standing_intents, triggered
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.conversation import (
    GIVEN,
    WORKED,
    Given,
    GivenItem,
    HostEvent,
    Occasion,
    PromptSeen,
    Worked,
)
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import Event, observed
from ctx_runtime.model.identity import path_id
from ctx_runtime.model.memory import INTENT, MEMORY_CLASSES, type_of
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.search.query_terms import read
from ctx_runtime.sessions.capture import captured
from ctx_runtime.sessions.events import ending
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.profile import profile_memories
from ctx_runtime.store.user_store import is_user_store
from ctx_runtime.tasks.current import conversation_focus, focus_on, own_context
from ctx_runtime.tasks.task import Task, load_task
from ctx_runtime.text.secrets import REDACTED, scrub
from ctx_runtime.text.strings import chars, cut

_TEXT_LIMIT = 256 * 1024
_NOTES = 8
_LEAST_TRIGGERED_CHARS = 120
_INTENT_WORDS, _INTENT_CHARS, _INTENT_READ = 8, 120, 2000
_CONTEXT_ID = re.compile(r"\bctx-[\w-]+", re.ASCII)
_JUST_NOW_MS = 30_000
_AGES = ((86400, "day"), (3600, "hour"), (60, "minute"))


@frozen
class Injection:
    """Empty when there is nothing to say."""

    text: str = ""


@operation("hook.start", "read", counted_as="hook", text_limit=_TEXT_LIMIT)
def start(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Give a conversation its task, as it begins or after it was compacted."""
    ledger = read_injection_log(store, caller, request.compaction_mark)
    if request.source in ("compact", "clear"):
        ledger = InjectionLog(ledger.conversation, afresh=True, compaction_mark=request.compaction_mark)
    return _give(store, caller, ledger, request, "start", with_task=True, cleared=request.source == "clear")


@operation("hook.prompt", "read", counted_as="hook", text_limit=_TEXT_LIMIT)
def prompt(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Give the Memory that bears on a prompt, and a hint if one is due."""
    settings = store.settings
    ledger = read_injection_log(store, caller, request.compaction_mark)
    turn = captured(store, caller, "user", request)
    if settings[RECALL_MODE] == "manual":
        given = _give(store, caller, ledger, request, "prompt", with_task=ledger.lost_its_task)
        return evolve(given, events=[*given.events, *turn])
    context = own_context(store, caller)
    given = _give(
        store,
        caller,
        ledger,
        request,
        "prompt",
        with_task=ledger.lost_its_task or settings[RECALL_MODE] == "always",
        recalled=[
            *_recalled(store, caller, ledger, context, request, request.prompt),
            *passages_for(store, request.prompt, ledger.ids),
        ],
        hint=due_hint(store, caller, ledger, context, request.prompt) if settings[PHASE_HINTS] else None,
    )
    return evolve(given, events=[*given.events, *_intent_seen(store, caller, ledger, request), *turn])


@operation("hook.tool", "read", text_limit=_TEXT_LIMIT)
def tool_result(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Give the Deadends and lessons that match a failed tool call, and count unsaved work."""
    ledger = read_injection_log(store, caller, request.compaction_mark)
    recalled: Sequence[Candidate] = ()
    if request.failed and store.settings[RECALL_MODE] != "manual":
        error = request.tool_output.strip() or request.tool_input
        recalled = _recalled(store, caller, ledger, own_context(store, caller), request, error, ("lesson",))
    given = _give(store, caller, ledger, request, "tool", with_task=ledger.lost_its_task, recalled=recalled)
    traces = [] if request.unheard else list(given.events)
    if request.effect == "checkpoint" and (saved := _checkpointed(store, caller, request)):
        traces = [trace for trace in traces if trace.stream == "activity"]
        traces += focus_on(store, caller, saved.id, conversation_focus(caller))
    if ledger.conversation and (request.failed or request.effect == "edit"):
        traces.append(observed(WORKED, ledger.conversation, Worked("failure" if request.failed else "edit")))
    return evolve(given, events=[*traces, *captured(store, caller, "tool", request)])


@operation("hook.rules", "read", text_limit=_TEXT_LIMIT)
def standing_rules(store: Reader, caller: Caller, request: HostEvent) -> Injection:
    """Give the active rules, in the same bytes until one changes. It leaves no trace."""
    return Injection(rules_text(active_rules(store, caller)))


@operation("hook.answer", "read", text_limit=_TEXT_LIMIT)
def answer(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Record the agent's final answer, if capture is on."""
    return HandlerResult(Injection(), captured(store, caller, "assistant", request))


@operation("hook.end", "read", text_limit=_TEXT_LIMIT)
def end(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Note that a captured conversation is over, so that extraction need not wait for it to idle."""
    return HandlerResult(Injection(), ending(store, caller))


@operation("hook.compact", "read", text_limit=_TEXT_LIMIT)
def compact(store: Reader, caller: Caller, request: HostEvent) -> HandlerResult[Injection]:
    """Note that a host is about to compact, so that the conversation's next event brings its task back."""
    conversation = conversation_focus(caller)
    trace = Given(occasion="compaction", afresh=True, compaction_mark=request.compaction_mark)
    return HandlerResult(Injection(), [observed(GIVEN, conversation, trace)] if conversation else [])


def _give(
    store: Reader,
    caller: Caller,
    ledger: InjectionLog,
    request: HostEvent,
    occasion: Occasion,
    *,
    with_task: bool,
    recalled: Sequence[Candidate] = (),
    hint: Hint | None = None,
    cleared: bool = False,
) -> HandlerResult[Injection]:
    """Frame what there is to give, and trace what fitted."""
    opening = occasion == "start" or ledger.lost_its_task
    sure, sure_items = _guaranteed(store, caller, ledger, request, occasion, opening)
    recalled = [c for c in recalled if all(item.id != c.source.entity_id for item in sure_items)]
    profile = _profile(recalled) if opening else []
    compacted = ledger.lost_its_task and not cleared and store.settings[CAPTURE]
    with_pack = compacted or (occasion == "prompt" and store.settings[PACK_EVERY_TURN])
    with_task = with_task or with_pack
    task = load_task(store, caller, None) if with_task else None
    own = task.context if task and task.current.is_own and task.context.status == "active" else None
    title, *of_task = _task_candidates(store, caller, task) if task else [None]
    offered = [*filter(None, of_task), *recalled, *profile]
    advice = [*([hint.line] if hint else ()), *(_opening_advice(store, own) if opening else ())]
    if advice and is_user_store(store):
        # The caller is outside any project, and has no task to save.
        advice = []
    budget = store.settings[STARTUP_BUDGET if opening and not recalled else PROMPT_BUDGET]
    spent = chars(sure) + bool(sure)
    budget, bytes_left = max(budget - spent, budget // 2 if opening else 0), BYTE_LIMIT - len(sure.encode())
    scenario: Scenario = "debugging" if occasion == "tool" else "unknown"
    if with_pack:
        pack = framed_pack(store, caller, task, advice)
        # What is left of a host's limit, at the most bytes that a char can take.
        room = min(budget, (bytes_left - len(pack.text.encode())) // 3)
        packed = {candidate.source.entity_id for candidate in pack.shown}
        more = frame(
            [c for c in (*recalled, *profile) if c.source.entity_id not in packed], (), room, scenario
        )
        framed = Framed("\n".join(filter(None, (pack.text, more.text))), (*pack.shown, *more.shown))
    else:
        framed = frame(offered, advice, budget, scenario, title, bytes_left)
    framed = evolve(framed, text="\n".join(filter(None, (sure, framed.text))))
    if ledger.conversation is None or not (framed.text or opening):
        return HandlerResult(Injection(framed.text))
    trace = Given(
        occasion=occasion,
        items=(*sure_items, *dict.fromkeys(_item(candidate, occasion) for candidate in framed.shown)),
        hint=hint.key if hint and hint.line in framed.text else None,
        afresh=ledger.lost_its_task,
        oriented=with_task,
        compaction_mark=ledger.compaction_mark,
    )
    bound = focus_on(store, caller, own.id, ledger.conversation) if own else []
    return HandlerResult(Injection(framed.text), [observed(GIVEN, ledger.conversation, trace), *bound])


def _guaranteed(
    store: Reader, caller: Caller, ledger: InjectionLog, request: HostEvent, occasion: Occasion, opening: bool
) -> tuple[str, list[GivenItem]]:
    """The rules, as a conversation opens, and what a trigger sets off. Both are served before all else."""
    rules = active_rules(store, caller) if opening and not request.rules_apart else []
    due = [
        memory
        for memory in triggered(store, caller, request)
        # A reminder comes with every prompt that calls for it; anything else is still in the conversation.
        if memory.key not in ledger.ids or (occasion == "prompt" and type_of(memory) == INTENT)
    ]
    due += standing_intents(store, caller) if opening else ()
    if not (rules or due):
        return "", []
    text, offered = rules_text(rules), [candidates.from_memory(memory, vital=True) for memory in due]
    budget = max(store.settings[PROMPT_BUDGET], _LEAST_TRIGGERED_CHARS * (len(due) + 1))
    framed = frame(offered, (), budget, byte_limit=BYTE_LIMIT * 3 // 4 - len(text.encode()))
    # A rule with a trigger must come again when that fires, so it does not count as given yet.
    items = [GivenItem(rule.key, "rule") for rule in rules if not rule.triggers]
    items += [GivenItem(candidate.source.entity_id, "trigger") for candidate in framed.shown]
    return "\n".join(filter(None, (text, framed.text))), items


def _profile(recalled: Sequence[Candidate]) -> list[Candidate]:
    offered = {candidate.source.entity_id for candidate in recalled}
    memories = (memory for memory in profile_memories() if memory.key not in offered)
    return [evolve(candidates.from_memory(memory), section="profile", label="- ") for memory in memories]


def _task_candidates(store: Reader, caller: Caller, task: Task) -> Iterator[Candidate]:
    context = task.context
    title, *rest = candidates.from_task(task)
    # The id and the age come first, so that no cut can take them away.
    label = f"Context {context.id} (saved {_age(context.updated_at, caller.now)}): "
    yield evolve(title, label=label, words=title.words.replace(f" [{context.id}]", ""))
    yield from rest
    yield from map(candidates.from_note, task.open_notes(store, _NOTES))


def _opening_advice(store: Reader, own: Context | None) -> Iterator[str]:
    another = "; for another task, give --title in place of --context" if own else ""
    yield f"save your work with {checkpoint_command(own)}{another}."
    if waiting := sum(store.count(kind, "candidate") for kind in MEMORY_CLASSES):
        await_review = "candidate awaits review" if waiting == 1 else "candidates await review"
        yield f"{waiting} {await_review} by the user, with `ctx review`."


def _recalled(
    store: Reader,
    caller: Caller,
    ledger: InjectionLog,
    context: Context | None,
    request: HostEvent,
    text: str,
    knowledge_kinds: tuple[str, ...] | None = None,
) -> list[Candidate]:
    most = store.settings[MAX_INJECTED]
    query = MemoryQuery(
        text=text,
        limits=dict.fromkeys(MEMORY_CLASSES, most),
        total=most,
        knowledge_kinds=knowledge_kinds,
        files_in_play=store.state(context.current_snapshot_id).related_files if context else (),
        scope_id=request.prompt_id,
        exclude=ledger.ids,
        gated=True,
        counted=False,
    )
    return [candidates.from_hit(hit) for hit in recall(store, caller, query).hits]


def _item(candidate: Candidate, occasion: Occasion) -> GivenItem:
    source = candidate.source
    if candidate.section in ("pin", "search") or source.kind == "turn":
        return GivenItem(source.entity_id, "pack")
    if candidate.section in ("profile", "document"):
        return GivenItem(source.entity_id, candidate.section)
    if source.kind in MEMORY_CLASSES:
        return GivenItem(source.entity_id, "error" if occasion == "tool" else "prompt", candidate.score)
    return GivenItem(source.entity_id, "note" if source.kind == "note" else "task")


def _intent_seen(store: Reader, caller: Caller, ledger: InjectionLog, request: HostEvent) -> list[Event]:
    """Only with both ids, by which a prompt that is delivered again is known."""
    if not (ledger.conversation and request.prompt_id):
        return []
    # A secret that begins in the part that is read must be whole when it is scrubbed.
    scrubbed = scrub(request.prompt[: 4 * _INTENT_READ])[:_INTENT_READ].replace(REDACTED, " ")
    telling = sorted(read(scrubbed), key=lambda term: -term.weight)
    words = list(dict.fromkeys(term.word for term in telling))[:_INTENT_WORDS]
    seen = PromptSeen(cut(" ".join(words), _INTENT_CHARS), ledger.conversation, request.prompt_id)
    worktree = path_id(caller.worktree)
    repeated = any(last.body == to_json(seen) for last in store.activity(PROMPT_SEEN, worktree, limit=8))
    return [observed(PROMPT_SEEN, worktree, seen)] if words and not repeated else []


def _checkpointed(store: Reader, caller: Caller, request: HostEvent) -> Context | None:
    """The Context that the call names or, if its output was thrown away, a new one that it titles."""
    for context_id in _CONTEXT_ID.findall(f"{request.tool_output}\n{request.tool_input}")[:20]:
        if named := store.find(Context, context_id):
            return named
    for context in store.records(Context, status="active", newest_first=True, limit=5):
        is_new = epoch_ms(caller.now) - epoch_ms(context.updated_at) < _JUST_NOW_MS
        if is_new and context.title in request.tool_input:
            return context
    return None


def _age(then: str, now: str) -> str:
    seconds = (epoch_ms(now) - epoch_ms(then)) // 1000
    for length, unit in _AGES:
        if (count := seconds // length) > 0:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"
