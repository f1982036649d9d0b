"""Normalise a tool call's arguments, in any host's shape, to a command, paths and open tasks."""

import json
import re

from attrs import evolve

from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn

_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_TASK_KEYS = ("todos", "plan")
_TASK_TEXT_KEYS = ("content", "step", "description")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
# How `with_call` begins a call that has no command.
_ARGUMENT = re.compile(r"\w+: ")
_SUBCOMMAND = re.compile(r"-{0,2}[a-z][a-z-]*(?:=.*)?")


def with_call(turn: RawTurn, tool: str, arguments: object) -> RawTurn:
    """The turn as a call that still waits for its result."""
    given: Json = arguments if isinstance(arguments, dict) else {"command": arguments or ""}
    command = given.get("command", given.get("cmd"))
    if isinstance(command, list):
        # A shell and its flag, then the script.
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    if isinstance(patch := given.get("input"), str) and patch.startswith("*** Begin Patch"):
        command = patch
    paths = [given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)]
    if not isinstance(command, str):
        others = (f"{key}: {_plain(value)}" for key, value in given.items() if key not in _PATH_KEYS)
        command = "\n".join([*paths, *others])
    return evolve(
        turn,
        role="tool",
        tool=tool,
        call=command,
        outcome="pending",
        paths=(*paths, *(_PATCHED.findall(command) if "*** " in command else ())),
        open_tasks=_open_tasks(given),
    )


def runs_ctx(command: str) -> bool:
    """Whether a shell command runs `ctx`, by itself or through `uv`."""
    # Loading the grammar is left to the calls that mention it.
    from ctx_runtime.text.shell_syntax import simple_commands

    # To the shell, a backslash in a Windows path would be an escape.
    return not _ARGUMENT.match(command) and any(
        each.program == "ctx" and each.words[1:] and _SUBCOMMAND.fullmatch(each.words[1])
        for each in simple_commands(command.replace("\\ctx", "/ctx"))
    )


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _open_tasks(arguments: dict[str, object]) -> tuple[str, ...] | None:
    tasks = next((arguments[key] for key in _TASK_KEYS if key in arguments), None)
    if not isinstance(tasks, list):
        return None
    return tuple(
        next((str(task[key]) for key in _TASK_TEXT_KEYS if key in task), "")
        for task in tasks
        if isinstance(task, dict) and task.get("status") not in ("completed", "cancelled")
    )
