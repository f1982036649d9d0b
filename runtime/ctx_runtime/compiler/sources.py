"""What a hook can give. Each thing is one source of candidates, and `SOURCES` lists them.

A source looks at the call and offers candidates, or none. It does not cut, order or frame them, and need not
know of the others: a record that an earlier source has offered is dropped from the later ones.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from ctx_runtime.base.settings import CAPTURE, MAX_INJECTED, PACK_EVERY_TURN, RECALL_MODE
from ctx_runtime.compiler import candidates
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.injection_log import InjectionLog
from ctx_runtime.compiler.passages import passages_for
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.recall import MemoryQuery, recall
from ctx_runtime.memory.rules import untriggered_intents
from ctx_runtime.memory.tool_recall import deadends_against, known_of_files
from ctx_runtime.memory.triggers import triggered
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.conversation import HostEvent, HostProcess, Occasion
from ctx_runtime.model.memory import INTENT, MEMORY_CLASSES, Memory, type_of
from ctx_runtime.search.gate import ALIKE, likeness
from ctx_runtime.store.home import is_user_store
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.profile import profile_memories
from ctx_runtime.tasks.current import Current, own_current, working_context
from ctx_runtime.tasks.task import Task, task_of
from ctx_runtime.text.go_aheads import is_go_ahead
from ctx_runtime.text.notices import describe_age
from ctx_runtime.text.tool_errors import tool_errors
from ctx_runtime.workspace.tool_use import ToolUse

if TYPE_CHECKING:
    from ctx_runtime.text.signatures import Signature

_NOTES = 8


@frozen(slots=False, eq=False)
class HookCall:
    """One event of a host, with what several sources would otherwise each look up."""

    store: Reader
    caller: Caller
    event: HostEvent
    occasion: Occasion
    log: InjectionLog
    is_before_tool: bool = False

    @property
    def is_subagent(self) -> bool:
        return self.event.agent_id is not None

    @property
    def is_opening(self) -> bool:
        """The conversation is new, or has just lost its earlier text to compaction."""
        return self.occasion == "start" or self.log.lost_its_task

    @cached_property
    def recall_mode(self) -> str:
        return self.store.settings[RECALL_MODE]

    @cached_property
    def asks_something(self) -> bool:
        """The event is a prompt with a subject, and Memory and hints may be given for it."""
        return (
            self.occasion == "prompt" and self.recall_mode != "manual" and not is_go_ahead(self.event.prompt)
        )

    @cached_property
    def errors(self) -> "list[Signature]":
        event = self.event
        return (
            tool_errors(event.tool_input, event.tool_output, event.failed) if self.occasion == "tool" else []
        )

    @cached_property
    def subject(self) -> str:
        """The prompt, or the errors in words. Feedback on what it drew is remembered by a hash of this."""
        parts = (part for error in self.errors for part in (error.type, error.message, error.test))
        return self.event.prompt if self.occasion == "prompt" else " ".join(parts)

    @cached_property
    def tool_use(self) -> ToolUse:
        return ToolUse(self.caller, self.event)

    @cached_property
    def with_pack(self) -> bool:
        """The Context Pack takes the place of the task."""
        settings, was_cleared = self.store.settings, self.occasion == "start" and self.event.source == "clear"
        was_compacted = self.log.lost_its_task and not was_cleared
        return (was_compacted and settings[CAPTURE]) or (
            self.occasion == "prompt" and settings[PACK_EVERY_TURN]
        )

    @property
    def with_task(self) -> bool:
        return (
            self.is_opening or self.with_pack or (self.occasion == "prompt" and self.recall_mode == "always")
        )

    @cached_property
    def task(self) -> Task | None:
        return task_of(self.store, self.caller, own) if (own := self.current) and not own.is_idle else None

    @cached_property
    def current(self) -> Current | None:
        return own_current(self.store, self.caller) if self.with_task else None

    @cached_property
    def context(self) -> Context | None:
        return working_context(self.store, self.caller)

    @cached_property
    def process(self) -> HostProcess | None:
        if not (self.event.hook_pid and self.store.settings[CAPTURE]):
            return None
        from ctx_runtime.sessions.host_process import host_process

        return host_process(self.event.hook_pid, self.caller.host)

    @cached_property
    def memories(self) -> Memories:
        return Memories(self.store, self.caller)


def triggered_memory(call: HookCall) -> Iterator[Candidate]:
    """The user asked for these, so they pass no gate and have a budget of their own."""
    memories = evolve(call.memories, scope_id=call.event.prompt_id)
    for memory in () if call.is_before_tool else triggered(memories, call.event):
        # A reminder comes with every prompt that calls for it; anything else is still in the conversation.
        if memory.key not in call.log.ids or (call.occasion == "prompt" and type_of(memory) == INTENT):
            yield candidates.from_memory(memory, "trigger", vital=True)
    for intent in untriggered_intents(call.memories) if call.is_opening and not call.is_subagent else ():
        yield candidates.from_memory(intent, "trigger", vital=True)


def memory_for_prompt(call: HookCall) -> Iterable[Candidate]:
    if not call.asks_something:
        return ()
    return map(candidates.from_hit, recall(call.store, call.caller, prompt_query(call)).hits)


def memory_for_error(call: HookCall) -> Iterator[Candidate]:
    """What the conversation was given already is left out, and nothing weaker comes in its place."""
    if not call.errors or call.recall_mode == "manual":
        return
    # Only a failure pays for compiling the matcher's patterns.
    from ctx_runtime.memory.error_recall import recall_errors

    memories = evolve(call.memories, scope_id=call.event.prompt_id)
    for memory, score in recall_errors(memories, call.errors)[: call.store.settings[MAX_INJECTED]]:
        if memory.key not in call.log.ids and likeness(call.subject, memory.turned_down_for) < ALIKE:
            yield evolve(candidates.from_memory(memories.flagged(memory), "error"), score=score)


def history(call: HookCall) -> Iterable[Candidate]:
    """A digest for a prompt, or for an error what ended it before. Never of the caller's own conversation."""
    if not (call.asks_something or (call.errors and call.recall_mode != "manual")):
        return ()
    if not (call.store.settings[MAX_INJECTED] and Turns(call.store).any()):
        return ()
    # Only a store with conversations pays for compiling the patterns of error signatures.
    from ctx_runtime.compiler.digests import digests_for, past_fix_for

    if call.errors:
        return past_fix_for(call.store, call.errors, call.caller.session, call.log.ids)
    return digests_for(call.store, call.event.prompt, call.caller.session, call.log.ids)


def bearing_on_tool(call: HookCall) -> dict[str, tuple[str, Memory]]:
    """By id: the Deadends that name the command, and then what is known of each file, with its path."""
    if not (call.is_before_tool or call.event.with_warnings) or call.recall_mode == "manual":
        return {}
    memories, most = evolve(call.memories, scope_id=call.event.prompt_id), call.store.settings[MAX_INJECTED]
    found = {memory.key: ("", memory) for memory in islice(deadends_against(memories, call.tool_use), most)}
    for path, memory in known_of_files(memories, call.tool_use, most):
        found.setdefault(memory.key, (path, memory))
    return found


def memory_for_tool(call: HookCall) -> Iterator[Candidate]:
    fresh = [pair for key, pair in bearing_on_tool(call).items() if key not in call.log.ids]
    for path, memory in fresh[: call.store.settings[MAX_INJECTED]]:
        line = candidates.from_memory(call.memories.flagged(memory), "file" if path else "command")
        yield evolve(line, label=f"{line.label}{path}: ") if path and path not in memory.text else line


def passages_for_prompt(call: HookCall) -> Iterable[Candidate]:
    if not call.asks_something:
        return ()
    return passages_for(call.store, call.caller, call.event.prompt, call.log.ids)


def current_task(call: HookCall) -> Iterator[Candidate]:
    if call.with_pack or not (task := call.task):
        return
    context = task.context
    title, *rest = candidates.from_task(task)
    # The id and the age come first, so that no cut can take them away.
    label = f"Context {context.id} (saved {describe_age(context.updated_at, call.caller.now)}): "
    yield evolve(title, label=label, words=title.words.replace(f" [{context.id}]", ""), is_headline=True)
    yield from rest
    yield from map(candidates.from_note, task.open_notes(call.store, _NOTES))


def idle_task(call: HookCall) -> Iterator[Candidate]:
    if call.is_opening and not call.is_subagent and (own := call.current) and own.is_idle:
        context, age = own.context, describe_age(own.context.updated_at, call.caller.now)
        title = next(candidates.from_task(task_of(call.store, call.caller, own)))
        label = f"Idle task (saved {age}; `ctx context use {context.id}` resumes it): "
        yield evolve(title, label=label, words=context.title, is_headline=True)


def handoff(call: HookCall) -> Iterable[Candidate]:
    if not call.is_opening or call.is_subagent or is_user_store(call.store.root):
        return ()
    # With the service down, a prompt should not pay for importing what only a start needs.
    from ctx_runtime.compiler.handoff import handoff_for

    # A conversation that was cleared is meant to forget its own work.
    with_own = call.event.source != "clear"
    return handoff_for(call.store, call.caller, call.process, with_own=with_own, beside_pack=call.with_pack)


def user_profile(call: HookCall) -> Iterator[Candidate]:
    for memory in profile_memories() if call.is_opening and not call.is_subagent else ():
        yield evolve(candidates.from_memory(memory, "profile"), section="profile", label="- ")


SOURCES: tuple[Callable[[HookCall], Iterable[Candidate]], ...] = (
    memory_for_prompt,
    memory_for_error,
    history,
    memory_for_tool,
    passages_for_prompt,
    current_task,
    idle_task,
    handoff,
    user_profile,
)


def prompt_query(call: HookCall) -> MemoryQuery:
    store, context = call.store, call.context
    most = store.settings[MAX_INJECTED]
    return MemoryQuery(
        text=call.event.prompt,
        limits=dict.fromkeys(MEMORY_CLASSES, most),
        total=most,
        files_in_play=store.state(context.current_snapshot_id).related_files if context else (),
        scope_id=call.event.prompt_id,
        exclude=call.log.ids,
        gated=True,
        counted=False,
    )
