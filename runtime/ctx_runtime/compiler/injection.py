"""From a hook's call to its reply: gather candidates, assemble them, and log what was given.

A reply has up to three parts, each served before the next: the user's rules, Memory that a trigger called up,
and everything else. Only what fitted is logged, so a record that was cut for room can come later.
"""

from collections.abc import Collection, Iterator

from attrs import field, frozen

from ctx_runtime.base.settings import PACK_BUDGET, PROMPT_BUDGET, STARTUP_BUDGET
from ctx_runtime.compiler.assembler import BYTE_LIMIT, Assembly, Frame, assemble, assemble_rules
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.hints import Hint, checkpoint_command
from ctx_runtime.compiler.injection_log import with_revision
from ctx_runtime.compiler.manifest import Scenario
from ctx_runtime.compiler.pack import framed_pack
from ctx_runtime.compiler.sources import SOURCES, HookCall, triggered_memory
from ctx_runtime.compiler.user_line import user_line
from ctx_runtime.memory.rules import active_rules
from ctx_runtime.model.conversation import GIVEN, MATCHED, Given, GivenItem
from ctx_runtime.model.convert import OPTIONAL
from ctx_runtime.model.events import observed
from ctx_runtime.model.guards import GuardAction
from ctx_runtime.operations.table import HandlerResult
from ctx_runtime.search.gate import prompt_hash
from ctx_runtime.store.home import is_user_store
from ctx_runtime.tasks.current import focus_on
from ctx_runtime.text.strings import chars

_LEAST_TRIGGERED_CHARS = 120
# A start with a handoff or the pack may be this much longer than one with the task alone: 2,000 by default.
_WITH_HANDOFF = 5 / 3
_SETTLE = 'once you have checked what may be stale: `ctx review ID approve|reject`, or `ctx edit ID "TEXT"`.'


@frozen
class Injection:
    """Empty when there is nothing to say."""

    text: str = ""
    # A line for the user alone.
    for_user: str = field(default="", metadata=OPTIONAL)
    # Set if a guard stops the tool call. The text is then its reason.
    guard: GuardAction | None = field(default=None, metadata=OPTIONAL, kw_only=True)
    # The ids of the records in the text, for a caller that keeps it and so must let them be erased.
    records: tuple[str, ...] = field(default=(), metadata=OPTIONAL, kw_only=True)


def inject(call: HookCall, hint: Hint | None = None) -> HandlerResult[Injection]:
    (text, items), log = reply(call, hint), call.log
    records = tuple(item.id for item in items) if call.event.rules_apart else ()
    injection = Injection(text, user_line(call, items), records=records)
    if log.conversation is None or not (text or call.is_opening):
        return HandlerResult(injection)
    given = Given(
        occasion=call.occasion,
        items=tuple(with_revision(call.store, item) for item in items),
        chars=chars(text),
        hint=hint.key if hint and hint.line in text else None,
        afresh=log.lost_its_task,
        oriented=call.with_task,
        prompt_hash=prompt_hash(call.subject) if any(item.why in MATCHED for item in items) else None,
        compaction_mark=log.compaction_mark,
        process=call.process,
    )
    own = call.context if call.with_task and not call.is_subagent else None
    focus = focus_on(call.store, call.caller, own.id, log.conversation) if own else []
    return HandlerResult(injection, [observed(GIVEN, log.conversation, given), *focus])


def reply(call: HookCall, hint: Hint | None = None) -> tuple[str, tuple[GivenItem, ...]]:
    """The text, and the records that are in it."""
    first, items = _rules_and_triggers(call)
    offered = _gather(call, {item.id for item in items})
    advice = list(_advice(call, hint, has_more=bool(offered or call.with_pack)))
    if any("changes" in candidate.content.get("reviewNeeded", ()) for candidate in offered):
        advice.append(_SETTLE)
    rest = _assembled(call, offered, advice, first)
    records = (candidate for candidate in rest.shown if candidate.source.entity_id)
    return _joined(first, rest.text), (*items, *dict.fromkeys(map(_logged, records)))


def _rules_and_triggers(call: HookCall) -> tuple[str, list[GivenItem]]:
    rules = active_rules(call.memories) if call.is_opening and not call.event.rules_apart else []
    due = list(triggered_memory(call))
    if not (rules or due):
        return "", []
    text = assemble_rules(rules)
    budget = max(call.store.settings[PROMPT_BUDGET], _LEAST_TRIGGERED_CHARS * (len(due) + 1))
    fired = assemble(due, budget, frame=Frame(byte_limit=BYTE_LIMIT * 3 // 4 - len(text.encode())))
    # A rule with a trigger must come again when that fires, so it does not count as given yet.
    items = [GivenItem(rule.key, "rule") for rule in rules if not rule.triggers]
    return _joined(text, fired.text), [*items, *map(_logged, fired.shown)]


def _gather(call: HookCall, given: Collection[str]) -> list[Candidate]:
    offered: list[Candidate] = []
    for source in SOURCES:
        taken = {*given, *(candidate.source.entity_id for candidate in offered)}
        offered += [candidate for candidate in source(call) if candidate.source.entity_id not in taken]
    return offered


def _assembled(call: HookCall, offered: list[Candidate], advice: list[str], first: str) -> Assembly:
    """Within what the text before it has left of the budget and of the host's limit."""
    answers_the_event = any(candidate.score for candidate in offered)
    settings, is_start = call.store.settings, call.is_opening and not answers_the_event
    budget = settings[STARTUP_BUDGET if is_start else PROMPT_BUDGET]
    if is_start and (call.with_pack or any(candidate.section == "handoff" for candidate in offered)):
        budget = round(budget * _WITH_HANDOFF)
    budget = max(budget - chars(first) - bool(first), budget // 2 if call.is_opening else 0)
    bytes_left = BYTE_LIMIT - len(first.encode())
    scenario: Scenario = "debugging" if call.occasion == "tool" else "unknown"
    if not call.with_pack:
        return assemble(offered, budget, scenario, frame=Frame(advice=advice, byte_limit=bytes_left))
    size = settings[PACK_BUDGET]
    # A user who has made the pack larger wants it so at a start too.
    shares_budget = is_start and size <= PACK_BUDGET.default
    if shares_budget:
        size = min(size, budget - chars(assemble(offered, budget // 3, scenario, frame=Frame()).text) - 1)
    pack = framed_pack(call.store, call.caller, call.task, advice, size)
    packed = {candidate.source.entity_id for candidate in pack.shown}
    # A char takes at most three bytes.
    room = min(budget - shares_budget * (chars(pack.text) + 1), (bytes_left - len(pack.text.encode())) // 3)
    more = assemble([c for c in offered if c.source.entity_id not in packed], room, scenario, frame=Frame())
    return Assembly(_joined(pack.text, more.text), (*pack.pieces, *more.pieces))


def _advice(call: HookCall, hint: Hint | None, *, has_more: bool) -> Iterator[str]:
    """A start with nothing else to say does not say how to checkpoint. A hint does, once there is work."""
    # Outside any project the caller has no task to save, and a subagent's is saved by its parent.
    if not (hint or call.is_opening) or call.is_subagent or is_user_store(call.store.root):
        return
    if hint:
        yield hint.line
    if call.is_opening:
        another = "; for another task, give --title in place of --context" if call.context else ""
        if has_more:
            yield f"save your work with {checkpoint_command(call.context)}{another}."
        if waiting := call.store.count_memories("candidate"):
            await_review = "candidate awaits review" if waiting == 1 else "candidates await review"
            yield f"{waiting} {await_review} by the user, with `ctx review`."


def _logged(candidate: Candidate) -> GivenItem:
    score = candidate.score if candidate.reason in MATCHED else None
    return GivenItem(candidate.source.entity_id, candidate.reason, score)


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))
