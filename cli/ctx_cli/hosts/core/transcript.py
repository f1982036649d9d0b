"""One reader for each kind of transcript. Each takes a line at a time, and holds as little as it can."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from attrs import evolve

from ctx_ipc.host_event import text_of
from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import Role, Said
from ctx_runtime.sessions.redaction import cleaned
from ctx_runtime.sessions.tool_calls import with_call

_MOST_OPEN_CALLS = 200
_HOST_WRAPPING = re.compile(r"</?untrusted_context>\n?|^Process Group PGID: .*\n?", re.MULTILINE)
# Gemini calls every command that ran a success, and says the rest in its output.
_BAD_EXIT = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)


class Unknown(ValueError):
    """A line that is not of this kind of transcript."""


class TranscriptReader:
    """`read` may raise KeyError, TypeError, AttributeError or ValueError: the line is then skipped."""

    host: str | None = None

    def __init__(self, session: str) -> None:
        """`session` stands in until a line names one."""
        self.session = session
        self._open: dict[str, Said] = {}

    def read(self, line: Json) -> Iterator[Said]:
        raise NotImplementedError

    def finish(self) -> Iterator[Said]:
        """The calls that never got a result."""
        yield from self._open.values()

    def said(self, source_id: object, at: object, role: Role, text: str = "") -> Said:
        return Said(
            session=self.session,
            source_id=_name(source_id),
            at=_time(at),
            role=role,
            host=self.host,
            text=text,
        )

    def open_call(self, call_id: object, at: object, tool: object, arguments: object) -> Iterator[Said]:
        if call := cleaned(with_call(self.said(call_id, at, "tool"), _name(tool), arguments)):
            self._open[call.source_id] = call
        if len(self._open) > _MOST_OPEN_CALLS:
            yield self._open.pop(next(iter(self._open)))

    def close_call(self, call_id: object, result: object, failed: object) -> Iterator[Said]:
        if call := self._open.pop(_name(call_id), None):
            text = _HOST_WRAPPING.sub("", text_of(result))
            yield evolve(
                call, text=text, outcome="failed" if failed or _BAD_EXIT.search(text[-4000:]) else "ok"
            )


class Plain(TranscriptReader):
    """`{session, id, at, role, speaker?, text}`."""

    def read(self, line: Json) -> Iterator[Said]:
        self.session, speaker, text = _name(line["session"]), line.get("speaker"), line["text"]
        if not isinstance(text, str):
            raise Unknown
        role = _ROLES[(line.get("role") or ("user" if speaker else "")).lower()]
        yield evolve(
            self.said(line["id"], line["at"], role, text), speaker=_name(speaker) if speaker else None
        )


class ClaudeCode(TranscriptReader):
    host = "claude-code"

    def read(self, line: Json) -> Iterator[Said]:
        if line["type"] not in ("user", "assistant"):
            raise Unknown
        if line.get("isMeta") or line.get("isCompactSummary") or line.get("isSidechain"):
            return
        self.session = _name(line.get("sessionId", self.session))
        content, at = line["message"]["content"], line["timestamp"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = text_of([block for block in blocks if block["type"] == "text"])
        if not text.lstrip().startswith(("<command-", "<local-command-", "[Request interrupted")):
            yield self.said(line["uuid"], at, line["type"], text)
        for block in blocks:
            if block["type"] == "tool_use":
                yield from self.open_call(block["id"], at, block["name"], block.get("input"))
            elif block["type"] == "tool_result":
                yield from self.close_call(block["tool_use_id"], block.get("content"), block.get("is_error"))


class Codex(TranscriptReader):
    """Only completed items: the `response_item` lines repeat them, among messages that the host made."""

    host = "codex"

    def read(self, line: Json) -> Iterator[Said]:
        payload = line["payload"]
        if line["type"] == "session_meta":
            self.session = _name(payload["id"])
            return
        item, at = payload["item"], line["timestamp"]
        kind, failed = item["type"], item.get("exit_code") or item.get("status") == "failed"
        if payload["type"] != "item_completed":
            raise Unknown
        if kind in ("UserMessage", "AgentMessage"):
            yield self.said(
                item["id"], at, "user" if kind == "UserMessage" else "assistant", text_of(item["content"])
            )
            return
        if kind == "CommandExecution":
            tool, arguments, result = "Bash", {"command": item["command"]}, item.get("aggregated_output")
        elif kind == "McpToolCall":
            tool = f"mcp__{item['server']}__{item['tool']}"
            arguments, result = item.get("arguments", {}), item.get("result") or item.get("error")
        elif kind == "FileChange":
            patch = "\n".join(f"*** Update File: {path}" for path in item["changes"])
            tool, arguments, result = "apply_patch", {"command": patch}, item.get("stdout")
        else:
            raise Unknown
        yield from self.open_call(item["id"], at, tool, arguments)
        yield from self.close_call(item["id"], result, failed)


class Gemini(TranscriptReader):
    """Any later line may rewrite a message or take it back, so the turns are held until the file ends."""

    host = "gemini"

    def __init__(self, session: str) -> None:
        super().__init__(session)
        # By message: what it says, then its tool calls. Each is under its own id.
        self._messages: dict[str, dict[str, Said]] = {}

    def read(self, line: Json) -> Iterator[Said]:
        if "$rewindTo" in line:
            self._rewind(_name(line["$rewindTo"]))
        elif "$patch" in line:
            self._patch(line["$patch"])
        elif "sessionId" in line:
            self.session = _name(line["sessionId"])
        else:
            self._write(line)
        yield from ()

    def finish(self) -> Iterator[Said]:
        for turns in self._messages.values():
            yield from turns.values()

    def _write(self, line: Json) -> None:
        at = line["timestamp"]
        said = self.said(line["id"], at, _ROLES[line["type"]], _spoken(line["content"]))
        turns = self._messages.setdefault(said.source_id, {})
        turns[said.source_id] = said
        for call in line.get("toolCalls", ()):
            taken = [*self.open_call(call["id"], call.get("timestamp", at), call["name"], call.get("args"))]
            if call.get("status") in ("success", "error", "cancelled"):
                parts = call.get("result") or ()
                result = [part.get("functionResponse", {}).get("response") for part in parts]
                taken += self.close_call(call["id"], result, call["status"] != "success")
            taken += self._open.values()
            self._open.clear()
            # Cleaning cuts a result short, which is what keeps a long session small.
            turns |= {turn.source_id: turn for turn in map(cleaned, taken) if turn}

    def _rewind(self, first_undone: str) -> None:
        while first_undone in self._messages:
            self._messages.popitem()

    def _patch(self, patch: Json) -> None:
        """Gemini also patches to make room, by masking results and dropping old messages. Those stay."""
        for update in (patch, *patch.get("updates", ())):
            if "content" in update and (turns := self._messages.get(update["id"])):
                turns[update["id"]] = evolve(turns[update["id"]], text=_spoken(update["content"]))
        removed = [message for message in self._messages if message in patch.get("removeIds", ())]
        if 0 < len(removed) < len(self._messages) and removed == list(self._messages)[-len(removed) :]:
            self._rewind(removed[0])


class Qwen(TranscriptReader):
    host = "qwen"

    def read(self, line: Json) -> Iterator[Said]:
        parts, at = line["message"]["parts"], line["timestamp"]
        self.session = _name(line.get("sessionId", self.session))
        if line["type"] != "tool_result":
            yield self.said(line["uuid"], at, _ROLES[line["type"]], _spoken(parts))
        for part in parts:
            if call := part.get("functionCall"):
                yield from self.open_call(call["id"], at, call["name"], call.get("args"))
            elif result := part.get("functionResponse"):
                yield from self.close_call(result["id"], result["response"], "error" in result["response"])


READERS: dict[str, type[TranscriptReader]] = {
    str(reader.host): reader for reader in (ClaudeCode, Codex, Gemini, Qwen)
}

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "agent", "gemini", "tool_call", "tool_use"), "assistant"),
    **dict.fromkeys(("tool", "tool_result", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}


def reader_of(line: Json) -> type[TranscriptReader] | None:
    """The kind of transcript that has such a line, if the line tells."""
    if "session" in line and "text" in line:
        return Plain
    if "projectHash" in line:
        return Gemini
    if line.get("type") in ("session_meta", "event_msg"):
        return Codex
    if isinstance(message := line.get("message"), dict) and "uuid" in line:
        return Qwen if "parts" in message else ClaudeCode
    return None


def parsed(raw: str) -> Json | None:
    try:
        line = json.loads(raw, strict=False)
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) else None


def _spoken(parts: Any) -> str:
    if isinstance(parts, str):
        return parts
    return text_of([part.get("text") for part in parts if not part.get("thought")])


def _name(value: object) -> str:
    if type(value) not in (str, int) or not str(value).strip():
        raise Unknown
    return str(value)


def _time(value: object) -> str:
    """ISO 8601, or seconds or milliseconds since 1970."""
    try:
        if isinstance(value, int | float):
            return clock.timestamp(datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC))
        return clock.timestamp(clock.parse_time(_name(value)))
    except (InvalidRequest, OverflowError, OSError):
        raise Unknown from None
