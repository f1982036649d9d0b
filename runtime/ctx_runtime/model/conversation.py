"""The events that a host's hooks report, and the activity events that record what each was given."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL
from ctx_runtime.model.identity import content_hash

Effect = Literal["edit", "checkpoint"]
Occasion = Literal["start", "prompt", "tool", "compaction"]

# Types of event in the activity stream. The subject is the conversation.
GIVEN = "conversation.given"
WORKED = "conversation.worked"
# The `hint` of a `Given` that records the reminder at the end.
REMINDER_HINT = "stop"


def conversation_id(session: str) -> str:
    """What activity and a Focus call a host's session."""
    return f"conversation-{content_hash(session)[:20]}"


@frozen(kw_only=True)
class HostEvent:
    """The same for every host. Long texts arrive with their middle cut out; the Caller has the session."""

    # Why a conversation starts: startup, resume, clear or compact.
    source: str | None = None
    prompt: str = ""
    # Not unique: Claude Code gives a prompt that is typed during a turn the id of that turn.
    prompt_id: str | None = None
    answer: str = ""
    tool_name: str | None = None
    tool_use_id: str | None = None
    # As JSON text.
    tool_input: str = ""
    tool_output: str = ""
    # How much the hook cut from the texts above.
    omitted_chars: int = 0
    failed: bool = False
    effect: Effect | None = None
    # The host drops the reply to this event, so nothing may count as given.
    unheard: bool = False
    transcript_path: str | None = None
    # For a host that compacts without a word: a value that changes each time it has.
    compaction_mark: str | None = None
    # The caller gives the rules itself, from `hook.rules`.
    rules_apart: bool = False
    # Set in a subagent's events, whose session is its parent's.
    agent_id: str | None = None
    # With a tool's result: the host takes no text before a call, so what bears on the call is due now.
    with_warnings: bool = False
    # At the end of a turn: the host can make the agent go on, and has not just done so.
    may_continue: bool = False
    # At a start: the hook's own process, through which the host's is found.
    hook_pid: int | None = None


# The values of `GivenItem.why` for what was found by searching, and so has a score.
MATCHED = ("prompt", "error")


@frozen
class HostProcess:
    pid: int
    # In seconds since the epoch.
    started: int


@frozen
class GivenItem:
    id: str
    # rule, trigger, task, note, pack, handoff, guard, or what it matched: prompt, error, command or file
    why: str
    score: float | None = field(default=None, metadata=OPTIONAL)
    # The record's revision then, by which the journal can tell what it said.
    revision: str | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class Given:
    """What one hook handed over. It holds no text, so that forgetting a record leaves none behind."""

    occasion: Occasion
    items: tuple[GivenItem, ...] = ()
    chars: int = field(default=0, metadata=OPTIONAL)
    hint: str | None = field(default=None, metadata=OPTIONAL)
    # The conversation was compacted or cleared, and no longer holds what it was given before this.
    afresh: bool = field(default=False, metadata=OPTIONAL)
    # It was given the task, or told that there is none.
    oriented: bool = field(default=False, metadata=OPTIONAL)
    # Of the prompt or error, if something was given because it matched. Feedback on that item refers to it.
    prompt_hash: str | None = field(default=None, metadata=OPTIONAL)
    compaction_mark: str | None = field(default=None, metadata=OPTIONAL)
    # At a start, with capture on: what tells a later conversation whether this one is still running.
    process: HostProcess | None = field(default=None, metadata=OPTIONAL)


@frozen
class Worked:
    what: Literal["edit", "failure"]


@frozen
class PromptSeen:
    # A few of the prompt's words, scrubbed.
    intent: str
    conversation: str
    prompt_id: str
