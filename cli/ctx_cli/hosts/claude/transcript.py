"""Claude Code's transcripts: one line for each message, with content blocks."""

from collections.abc import Iterator

from ctx_cli.hosts.core.transcript import TranscriptReader, UnknownLine, identifier
from ctx_ipc.host_event import text_of
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn


class ClaudeReader(TranscriptReader):
    host = "claude-code"
    pattern = "projects/*/*.jsonl"

    @staticmethod
    def recognises(line: Json) -> bool:
        return isinstance(message := line.get("message"), dict) and "uuid" in line and "parts" not in message

    def read(self, line: Json) -> Iterator[RawTurn]:
        if line["type"] not in ("user", "assistant"):
            raise UnknownLine
        if line.get("isMeta") or line.get("isCompactSummary") or line.get("isSidechain"):
            return
        self.session = identifier(line.get("sessionId", self.session))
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


READER = ClaudeReader
