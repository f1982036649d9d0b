"""Types and scopes as people type them.

Both are open sets: a few values have a meaning to ctx, and any other is the user's own label. So a filter is
checked against the usual values and the labels in use, and a typing error is refused instead of matching
nothing.
"""

from collections.abc import Callable, Sequence

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.memory.access import ALL_STATUSES, Memories
from ctx_runtime.model.memory import Memory, type_of

TYPES = ("fact", "lesson", "skill", "rule", "intent", "decision", "deadend")
SCOPES = ("turn", "session", "agent", "project", "user", "global")
_MOST_LISTED = 30


def spelled(typed: str, usual: Sequence[str]) -> str:
    """A usual value in any letter case is that value. Another label stays as it was typed."""
    return lower if (lower := typed.strip().lower()) in usual else typed.strip()


def type_meant(memories: Memories, typed: str | None) -> str | None:
    return _meant(memories, "type", typed, TYPES, type_of) if typed else None


def scope_meant(memories: Memories, typed: str | None) -> str | None:
    return _meant(memories, "scope", typed, SCOPES, lambda memory: memory.scope) if typed else None


def _meant(
    memories: Memories, name: str, typed: str, usual: Sequence[str], label_of: Callable[[Memory], str]
) -> str:
    if typed in usual:
        return typed
    known = dict.fromkeys(usual)
    # Only what the caller may see, since the refusal lists the labels.
    for label in map(label_of, memories.for_lookup(ALL_STATUSES).newest_first()):
        if label == typed:
            return label
        known[label] = None
    for label in known:
        if label.casefold() == typed.strip().casefold():
            return label
    listed = ", ".join(list(known)[:_MOST_LISTED])
    raise InvalidRequest(f"no Memory has the {name} {typed[:80]!r}; choose one of {listed}")
