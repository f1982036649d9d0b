"""Normalise a tool call's arguments, in any host's shape, to a command, paths and open tasks."""

import json
import re

from attrs import evolve

from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.text.shell_commands import without_here_documents

_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_TASK_KEYS = ("todos", "plan")
_TASK_TEXT_KEYS = ("content", "step", "description")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_QUOTED = re.compile(r"""'[^']*+'?|"(?:\\.|[^"\\])*+"?""", re.DOTALL)
# A bracket straight after a name begins parameters, as in Go's `Load(ctx context.Context)`.
_CTX_COMMAND = re.compile(
    r"(?:^|[;&|\n]|(?<![\w\\\])])\()[ \t]{0,8}(?:\w{1,40}=\S{0,200} ){0,4}"
    r"(?:uvx? (?:run )?)?(?:\S{0,200}[/\\])?ctx(?:\.exe)? (?:--?)?[a-z][a-z-]*+(?![\w.(])"
)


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
    return bool(_CTX_COMMAND.search(_QUOTED.sub(_unless_run, without_here_documents(command))))


def _unless_run(quoted: re.Match[str]) -> str:
    """Quotes hide neither the path to the program nor a command substitution."""
    text = quoted[0]
    if text[:-1].endswith(("/ctx", "\\ctx", "ctx.exe")):
        return "ctx"
    return text if text[0] == '"' and "$(" in text else "''"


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
