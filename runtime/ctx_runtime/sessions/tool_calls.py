"""A tool call and its result, in any host's shape, as one turn."""

import json
import re

from attrs import evolve

from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import Outcome, Said

_PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_TASK_KEYS = ("todos", "plan")
_TASK_TEXT_KEYS = ("content", "step", "description")
# Where hosts keep what a tool said, the likeliest first.
_TEXT_KEYS = ("text", "llmContent", "output", "content", "response", "functionResponse", "file", "result")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_HOST_WRAPPING = re.compile(r"</?untrusted_context>\n?|^Process Group PGID: .*\n?", re.MULTILINE)
_FAILED = re.compile(r"^Exit [Cc]ode:? [1-9]", re.MULTILINE)
_DEEPEST = 8


def with_call(said: Said, tool: str, arguments: object) -> Said:
    """The turn as a call that still waits for its result."""
    given: Json = arguments if isinstance(arguments, dict) else {"command": arguments or ""}
    command = given.get("command", given.get("cmd"))
    if isinstance(command, list):
        # A shell and its flag, then the script.
        command = command[-1] if command[1:2] in (["-c"], ["-lc"]) else " ".join(map(str, command))
    paths = [given[key] for key in _PATH_KEYS if isinstance(given.get(key), str)]
    if not isinstance(command, str):
        others = (f"{key}: {_plain(value)}" for key, value in given.items() if key not in _PATH_KEYS)
        command = "\n".join([*paths, *others])
    return evolve(
        said,
        role="tool",
        tool=tool,
        call=command,
        outcome="pending",
        paths=(*paths, *_PATCHED.findall(command)),
        open_tasks=_open_tasks(given),
    )


def with_result(call: Said, result: object, *, failed: bool = False) -> Said:
    text = _HOST_WRAPPING.sub("", text_of(result))
    outcome: Outcome = "failed" if failed or _FAILED.search(text[:200] + text[-600:]) else "ok"
    return evolve(call, text=text, outcome=outcome)


def text_of(content: object, depth: int = 0) -> str:
    """The words in a message or a result, however they are wrapped. Images have none."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and depth < _DEEPEST:
        return "\n".join(filter(None, (text_of(part, depth + 1) for part in content)))
    if not isinstance(content, dict) or depth >= _DEEPEST:
        return ""
    keys = [key for key in _TEXT_KEYS if key in content][:1]
    return text_of([content.get(key) for key in (*keys, "stdout", "stderr", "error")], depth + 1)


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
