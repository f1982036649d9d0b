"""Codex's transcripts, which it calls rollouts. There are four generations.

1. One JSON document, with `session` and `items`.
2. A header line, and then the items of the model's API, without times.
3. Each line is an envelope. Messages are `user_message` and `agent_message` events; calls are API items.
4. Messages and calls are both `item_completed` events.

From the third on, the API items repeat every message, among others that the host made up. So they are read
only for what no event tells. One file can hold several generations, if a newer Codex resumed it.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ctx_cli.hosts.core.transcript import TranscriptReader, UnknownLine, identifier
from ctx_cli.hosts.core.transcript_file import first_records
from ctx_ipc.host_event import object_of, text_of
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.turn import RawTurn, Role

_EVENT_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user_message", "UserMessage"), "user"),
    **dict.fromkeys(("agent_message", "AgentMessage"), "assistant"),
}
_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_HOST_TEXT = re.compile(r"\s*(?:# AGENTS\.md instructions|<([\w -]+)[^>]*>(?:.*</\1>)?\s*\Z)", re.DOTALL)
_EDITOR_CONTEXT = re.compile(r"\A\s*# (?:Context from my IDE|Files mentioned).*?## My request.*?:", re.DOTALL)
_CWD = re.compile(r"<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", re.DOTALL)
_OUTPUT_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Process|Original token|Total).*\n)+Output:\n"
)
_BAD_EXIT = re.compile(r"(?:Exit code:|exited with code) -?[1-9]")
_MOST_HELD = 200


class CodexReader(TranscriptReader):
    host = "codex"
    patterns = ("*sessions/**/rollout-*.json*",)

    @staticmethod
    def recognises(line: Json) -> bool:
        return (
            line.get("type") in ("session_meta", "event_msg", "response_item")
            or _is_header(line)
            or {"session", "items"} <= line.keys()
        )

    @staticmethod
    def cwd_of(line: Json) -> object:
        payload = line.get("payload")
        item = payload if isinstance(payload, dict) else line
        stated = _CWD.match(text_of(item.get("content")))
        return item.get("cwd") or (stated and stated[1].strip())

    @classmethod
    def belongs(cls, path: Path, roots: set[str]) -> bool:
        return super().belongs(path, roots) and not _is_subagent(next(first_records(path), {}).get("payload"))

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._started: object = None
        self._is_subagent = self._has_events = self._has_items = False
        # A hash of the conversation so far, from which a message that has no id gets one. It starts from the
        # oldest ancestor's id, so the history that a fork copies has the ids that it has in the parent.
        self._chain = ""
        self._last: tuple[str, Role, str] | None = None
        # Messages among the API items, while it is unknown whether events will repeat them.
        self._held: list[tuple[object, Role, str]] = []

    def read(self, line: Json) -> Iterator[RawTurn]:
        kind = line.get("type")
        if "items" in line:
            self._begin(line["session"])
            for item in line["items"]:
                yield from self.read_or_skip(item)
        elif kind == "session_meta" or _is_header(line):
            self._begin(line.get("payload", line), line.get("timestamp"))
        elif self._is_subagent:
            return
        elif kind == "event_msg":
            yield from self._event(line["payload"], line["timestamp"])
        elif kind == "response_item" and not self._has_items:
            yield from self._api_item(line["payload"], line["timestamp"])
        else:
            yield from self._api_item(line, self._started)
            yield from self._release(len(self._held))

    def finish(self) -> Iterator[RawTurn]:
        yield from self._release(len(self._held))
        yield from super().finish()

    def _begin(self, header: Json, at: object = None) -> None:
        """A fork's own header comes first, and then those of its ancestors."""
        if self._started is None:
            self.session, self._started = identifier(header["id"]), at or header["timestamp"]
            self._is_subagent = _is_subagent(header)
            self.branch = (header.get("git") or {}).get("branch")
        if self._last is None:
            self._chain = identifier(header.get("forked_from_id") or header["id"])

    def _event(self, event: Json, at: object) -> Iterator[RawTurn]:
        item = event["item"] if event["type"] == "item_completed" else event
        kind = item["type"]
        if role := _EVENT_ROLES.get(kind):
            # What was answered before the first prompt event is from a version that wrote no events.
            answers = [n for n, held in enumerate(self._held, 1) if held[1] == "assistant" and role == "user"]
            yield from self._release(max(answers, default=0))
            self._held.clear()
            self._has_events, self._has_items = True, item is not event
            text = text_of(item["message"] if item is event else item["content"])
            if item.get("kind") in (None, "plain"):
                yield from self._message(kind, item.get("id"), at, role, text)
            return
        if kind == "CommandExecution":
            tool, arguments, result = "Bash", {"command": item["command"]}, item.get("aggregated_output")
        elif kind == "McpToolCall":
            tool = f"mcp__{item['server']}__{item['tool']}"
            arguments, result = item.get("arguments", {}), item.get("result") or item.get("error")
        elif kind == "FileChange":
            patch = "\n".join(f"*** Update File: {path}" for path in item["changes"])
            tool, arguments, result = (
                "apply_patch",
                {"command": patch},
                [item.get("stdout"), item.get("stderr")],
            )
        elif kind == "DynamicToolCall":
            tool, arguments = item["tool"], item.get("arguments", {})
            result = item.get("content_items") or item.get("error")
        elif kind == "Plan":
            # In plan mode this is the answer, and no message repeats it.
            yield self.said(item["id"], at, "assistant", item["text"])
            return
        else:
            raise UnknownLine
        yield from self.open_call(item["id"], at, tool, arguments)
        failed = item.get("exit_code") or item.get("status") in ("failed", "declined")
        yield from self.close_call(item["id"], result, failed)

    def _api_item(self, item: Json, at: object) -> Iterator[RawTurn]:
        kind, call_id = item["type"], item.get("call_id") or item.get("id")
        if kind == "message" and item["role"] in ("user", "assistant") and not self._has_events:
            parts = [item["content"]] if isinstance(item["content"], str) else map(text_of, item["content"])
            text = text_of([part for part in parts if item["role"] != "user" or not _HOST_TEXT.match(part)])
            self._held.append((at, item["role"], text))
            yield from self._release(max(len(self._held) - _MOST_HELD, 0))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            name = "__".join(filter(None, (item.get("namespace"), item.get("name", "local_shell"))))
            given = item.get("arguments") or item.get("input") or item.get("action")
            yield from self.open_call(
                call_id, at, "Bash" if name in _SHELLS else name, object_of(given) or given
            )
        elif kind.endswith("_call_output"):
            yield from self.close_call(call_id, *_result(item["output"]))
        else:
            raise UnknownLine

    def _release(self, count: int) -> Iterator[RawTurn]:
        released, self._held = self._held[:count], self._held[count:]
        for at, role, text in released:
            yield from self._message("message", None, at, role, text)

    def _message(self, form: str, given_id: object, at: object, role: Role, text: str) -> Iterator[RawTurn]:
        last, self._last = self._last, (form, role, text)
        if not text or (last and last[0] != form and last[1:] == (role, text)):
            return
        self._chain = sha256(json.dumps([self._chain, role, text]).encode())[:24]
        yield self.said(given_id or self._chain, at, role, _EDITOR_CONTEXT.sub("", text))


def _is_header(line: Json) -> bool:
    return {"id", "timestamp"} <= line.keys() and line.keys().isdisjoint(("type", "text", "content"))


def _is_subagent(header: object) -> bool:
    """What such a rollout has under the user's role was written by another agent."""
    return "subagent" in object_of(object_of(header).get("source"))


def _result(output: object) -> tuple[str, bool]:
    """A command's output and whether it failed. The exit code is in a JSON wrapper, or in a header."""
    wrapper = object_of(output)
    if "metadata" in wrapper and "output" in wrapper:
        return text_of(wrapper["output"]), bool(wrapper["metadata"].get("exit_code"))
    text = text_of(output)
    if header := _OUTPUT_HEADER.match(text):
        return text[header.end() :], bool(_BAD_EXIT.search(header[0]))
    return text, wrapper.get("success") is False


READER = CodexReader
