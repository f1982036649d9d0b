"""Codex's transcripts, which it calls rollouts."""

from collections.abc import Iterator

from ctx_cli.hosts.core.transcript import TranscriptReader, UnknownLine, identifier
from ctx_ipc.host_event import text_of
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn


class CodexReader(TranscriptReader):
    """Only completed items: the `response_item` lines repeat them, among messages that the host made."""

    host = "codex"
    pattern = "*sessions/**/rollout-*.jsonl"

    @staticmethod
    def recognises(line: Json) -> bool:
        return line.get("type") in ("session_meta", "event_msg")

    @staticmethod
    def cwd_of(line: Json) -> object:
        payload = line.get("payload")
        return (payload if isinstance(payload, dict) else line).get("cwd")

    def read(self, line: Json) -> Iterator[RawTurn]:
        payload = line["payload"]
        if line["type"] == "session_meta":
            self.session = identifier(payload["id"])
            return
        item, at = payload["item"], line["timestamp"]
        kind, failed = item["type"], item.get("exit_code") or item.get("status") == "failed"
        if payload["type"] != "item_completed":
            raise UnknownLine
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
            raise UnknownLine
        yield from self.open_call(item["id"], at, tool, arguments)
        yield from self.close_call(item["id"], result, failed)


READER = CodexReader
