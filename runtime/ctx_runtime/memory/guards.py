"""Find the rule, if any, whose guard stops a tool call.

Only an active rule guards, and its approval covers its guards. So neither an agent nor a cloned file can add
one, and changing one without the user deactivates the rule. A guard can only ask or refuse: nothing here lets
a call pass that the host would have asked about.
"""

import os
from collections.abc import Iterable

from attrs import frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import is_active_rule
from ctx_runtime.memory.triggers import covers
from ctx_runtime.model import guards
from ctx_runtime.model.guards import GuardAction
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.triggers import names_tool
from ctx_runtime.store.index.attributes import GUARD
from ctx_runtime.workspace.tool_use import ToolUse


@frozen
class GuardMatch:
    action: GuardAction
    rule: Memory


def guard_against(memories: Memories, use: ToolUse) -> GuardMatch | None:
    """A guard that refuses wins over one that asks."""
    for action in guards.ACTIONS:
        for store in memories.stores:
            for guard, rule_id in store.attribute(GUARD):
                wanted, kind, pattern = guards.parts(guard)
                rule = memories.get(rule_id) if wanted == action and _applies(kind, pattern, use) else None
                if rule and is_active_rule(store, rule):
                    return GuardMatch(action, rule)
    return None


def with_guards(
    held: Iterable[str], deny: Iterable[str] | None, ask: Iterable[str] | None
) -> tuple[str, ...]:
    """The guards after a request. A list that is given replaces those of its action."""
    result = list(held)
    for action, targets in zip(guards.ACTIONS, (deny, ask), strict=True):
        if targets is not None:
            result = [guard for guard in result if guards.parts(guard)[0] != action]
            result += (guards.checked(action, target) for target in targets if target.strip())
    return tuple(dict.fromkeys(result))


def require_enforceable(memory: Memory) -> None:
    """Refuse guards that would be stored and never stop anything."""
    if memory.guards and type_of(memory) != RULE:
        raise InvalidRequest("only a rule can have a guard; give --type rule, or take the guard away")
    if memory.guards and not memory.may_go("injection"):
        raise InvalidRequest(
            "a guard gives its rule to the agent as the reason, so the rule cannot be secret"
        )
    for _, kind, pattern in map(guards.parts, memory.guards):
        if kind == "command":
            from ctx_runtime.text.shell_syntax import simple_commands

            if not any(command.words for command in simple_commands(pattern)):
                raise InvalidRequest(f"{pattern[:80]!r} runs no program; to guard a file, write edit:GLOB")


def _applies(kind: str, pattern: str, use: ToolUse) -> bool:
    if kind == "tool":
        return names_tool(pattern, use.tool)
    if kind == "command" and use.script:
        from ctx_runtime.text.command_patterns import runs

        return runs(use.commands, pattern)
    if kind not in ("edit", "file"):
        return False
    paths = use.changed if kind == "edit" else use.mentioned
    if pattern.startswith("~/"):
        home = os.path.join(os.path.expanduser("~"), "")
        return _reaches(pattern[1:], _under(home, paths), _under(home, use.removed))
    # A slash in front may stand for the top of the worktree, as in a .gitignore, or begin an absolute path.
    return _reaches(pattern, use.in_project(paths), use.in_project(use.removed)) or (
        pattern.startswith("/") and _reaches(pattern, _under(os.sep, paths), _under(os.sep, use.removed))
    )


def _reaches(pattern: str, paths: Iterable[str], removed: Iterable[str]) -> bool:
    """Removing a folder removes the guarded files in it."""
    return any(covers(pattern, path) for path in paths) or any(
        folder == "." or f"{pattern.lstrip('/')}/".startswith(f"{folder}/") for folder in removed
    )


def _under(top: str, paths: Iterable[str]) -> list[str]:
    return [path.removeprefix(top).replace(os.sep, "/") for path in paths if path.startswith(top)]
