"""ctx for Hermes Agent. It runs in Hermes's own Python, so it reaches ctx only through `ctx hook`."""

import json
import os
import subprocess
import uuid
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider

_TIMEOUT_SECONDS = 10


def register(host: Any) -> None:
    """Hermes loads this file twice: as the memory provider, and as a plugin that may have hooks."""
    if hasattr(host, "register_memory_provider"):
        host.register_memory_provider(CtxMemory())
    host.register_hook("pre_tool_call", _before_tool)
    host.register_hook("transform_tool_result", _after_tool)


class CtxMemory(MemoryProvider):  # type: ignore[misc]
    name = "ctx"

    def __init__(self) -> None:
        self._session = ""
        self._prompt_id = ""
        self._source = "startup"
        self._opening: str | None = None

    def is_available(self) -> bool:
        return True

    def initialize(self, session_id: str, **_: Any) -> None:
        self._session = session_id

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        """None here: the tools come from the MCP server."""
        return []

    def system_prompt_block(self) -> str:
        if self._opening is None:
            self._opening = _call("session-start", self._session, source=self._source)
        return self._opening

    def prefetch(self, query: str, **_: Any) -> str:
        self._prompt_id = uuid.uuid4().hex
        return _call("user-prompt", self._session, prompt=query, prompt_id=self._prompt_id)

    def sync_turn(self, user_content: str, assistant_content: str, **_: Any) -> None:
        _call("turn-end", self._session, prompt_id=self._prompt_id, answer=assistant_content)

    def on_pre_compress(self, messages: list[dict[str, Any]]) -> str:
        # Hermes builds the system prompt anew after compressing.
        self._source, self._opening = "compact", None
        return ""

    def on_session_switch(self, new_session_id: str, *, reset: bool = False, **details: Any) -> None:
        if new_session_id != self._session and details.get("reason") != "compression":
            self._source, self._opening = "startup" if reset else "resume", None
        self._session = new_session_id

    def on_session_end(self, messages: list[dict[str, Any]]) -> None:
        _call("session-end", self._session)


def _before_tool(**event: Any) -> dict[str, str] | None:
    call = {"tool_name": event.get("tool_name"), "tool_input": event.get("args")}
    reply = _reply("tool-call", event.get("session_id", ""), call)
    if reason := reply.get("deny"):
        return {"action": "block", "message": reason}
    # `approve` grants nothing: it sends the call to the user. An "always" then holds for this rule alone.
    return (
        {"action": "approve", "message": reason, "rule_key": reason} if (reason := reply.get("ask")) else None
    )


def _after_tool(result: Any = None, **event: Any) -> str | None:
    """Return the result with what ctx recalls about it, or None to leave it as it is."""
    if not isinstance(result, str):
        return None
    try:
        parsed = json.loads(result)
    except ValueError:
        parsed = None
    fields = parsed if isinstance(parsed, dict) else {}
    said = [text for text in (fields.get("output"), fields.get("error")) if text and isinstance(text, str)]
    recalled = _call(
        "tool-result",
        event.get("session_id", ""),
        tool_name=event.get("tool_name"),
        tool_input=event.get("args"),
        tool_use_id=event.get("tool_call_id"),
        tool_output="\n".join(said) or result,
        # The status stays "ok" when a shell command fails.
        failed=event.get("status") == "error" or bool(fields.get("exit_code") or fields.get("error")),
    )
    if not recalled:
        return None
    # Hermes goes on to parse a result that was JSON.
    return (
        json.dumps({**fields, "ctx": recalled}, ensure_ascii=False) if fields else f"{result}\n\n{recalled}"
    )


def _call(event: str, session_id: str, **fields: Any) -> str:
    """Return the text to inject, which may be empty."""
    return _reply(event, session_id, fields).get("context", "")


def _reply(event: str, session_id: str, fields: dict[str, Any]) -> dict[str, str]:
    """Return the texts of the hook's reply, or none on any failure: nothing here may cost the user a turn."""
    try:
        launcher = Path.home() / "@LAUNCHER_FOLDER@" / "ctx"
        payload = {"session_id": session_id, "cwd": os.environ.get("TERMINAL_CWD") or os.getcwd(), **fields}
        answer = subprocess.run(
            [launcher if launcher.exists() else "ctx", "hook", "hermes", event],
            input=json.dumps(payload, default=str).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
        )
        return {key: text for key, text in json.loads(answer.stdout).items() if isinstance(text, str)}
    except (OSError, ValueError, RuntimeError, AttributeError, subprocess.SubprocessError):
        return {}
