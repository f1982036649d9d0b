"""A guard makes a rule stop a tool call. It is stored as `action:kind:pattern`, as in `deny:edit:db/**`."""

from typing import Literal

from ctx_runtime.base.errors import InvalidRequest

GuardAction = Literal["deny", "ask"]
# The stricter comes first.
ACTIONS: tuple[GuardAction, ...] = ("deny", "ask")
KINDS = ("command", "edit", "file", "tool")


def checked(action: GuardAction, target: str) -> str:
    """The guard for a target as it is typed, `kind:pattern`."""
    kind, _, pattern = (part.strip() for part in target.partition(":"))
    if kind.lower() not in KINDS or not pattern:
        raise InvalidRequest(
            f"{target[:80]!r} is not a guard; write command:WORDS, edit:GLOB, file:GLOB or tool:NAME"
        )
    return f"{action}:{kind.lower()}:{pattern}"


def parts(guard: str) -> tuple[str, str, str]:
    """The action, the kind and the pattern. A later release may have written others than those above."""
    action, kind, pattern, *_ = (*guard.split(":", 2), "", "")
    return (
        action,
        kind,
        pattern.replace("\\", "/").removeprefix("./") if kind in ("edit", "file") else pattern,
    )
