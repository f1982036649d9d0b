"""The events by which the turns stream tracks extraction.

Only a turn's model-written summary holds text. It is filed under that turn's id, and so is erased with it.
"""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL

Mode = Literal["session", "turn"]
# What the model reads turns for: to find Memory, or to write the summary of those that were compacted.
Purpose = Literal["memory", "summary"]
# How a turn stands, for each purpose.
UNREAD, READ, FAILED = range(3)

# The body is {"session", "mode"}. A session with no such event has the mode `session`.
MODE_FIXED = "session.mode-fixed"
# The body is {"session"}. A later turn takes it back.
SESSION_ENDED = "session.ended"
# The body is a Reading.
TURNS_READ = "session.read"
# The body is {"gist"}: the model's one-line summary of the turn.
TURN_SUMMARISED = "turn.summarised"


@frozen(kw_only=True)
class Reading:
    """One answer of the model, about these turns."""

    session: str
    purpose: Purpose
    turns: tuple[str, ...]
    # The records that it made or reinforced.
    memories: tuple[str, ...] = ()
    dropped: int = 0
    # Why the answer was of no use.
    error: str | None = None


@frozen(kw_only=True)
class Progress:
    # `waiting`: turns are pending, and the cap or a back-off holds them up.
    state: Literal["pending", "waiting", "done", "failed"]
    mode: Mode
    pending_turns: int
    failed_turns: int
    memories: int
    dropped: int
    error: str | None = field(default=None, metadata=OPTIONAL)
