"""Qwen Code's transcripts: one line for each message, with parts as in Gemini's API."""

from collections.abc import Iterator

from ctx_cli.hosts.core.transcript import ROLES, TranscriptReader, identifier, spoken_text
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn


class QwenReader(TranscriptReader):
    host = "qwen"
    pattern = "projects/*/chats/*.jsonl"

    @staticmethod
    def recognises(line: Json) -> bool:
        return isinstance(message := line.get("message"), dict) and "uuid" in line and "parts" in message

    def read(self, line: Json) -> Iterator[RawTurn]:
        parts, at = line["message"]["parts"], line["timestamp"]
        self.session = identifier(line.get("sessionId", self.session))
        if line["type"] != "tool_result":
            yield self.said(line["uuid"], at, ROLES[line["type"]], spoken_text(parts))
        for part in parts:
            if call := part.get("functionCall"):
                yield from self.open_call(call["id"], at, call["name"], call.get("args"))
            elif result := part.get("functionResponse"):
                yield from self.close_call(result["id"], result["response"], "error" in result["response"])


READER = QwenReader
