"""Qwen Code's transcripts: one line for each message, with parts as in Gemini's API.

Its first versions wrote Gemini CLI's documents.
"""

from collections.abc import Iterator

from ctx_cli.hosts.core.gemini_chat import ChatReader
from ctx_cli.hosts.core.transcript import ROLES, identifier, spoken_text, typed_text
from ctx_ipc.host_event import text_of
from ctx_runtime.model.convert import Json
from ctx_runtime.model.turn import RawTurn

_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")


class QwenReader(ChatReader):
    host = "qwen"
    patterns = ("projects/*/chats/**/*.jsonl", "tmp/*/chats/*.json*")

    @staticmethod
    def recognises(line: Json) -> bool:
        if isinstance(message := line.get("message"), dict):
            return "uuid" in line and "parts" in message
        return ChatReader.has_speaker(line, "qwen")

    def read(self, line: Json) -> Iterator[RawTurn]:
        if "uuid" not in line:
            yield from super().read(line)
            return
        parts, at = line["message"]["parts"], line["timestamp"]
        if line.get("isSidechain"):
            return
        self.session, self.branch = identifier(line.get("sessionId", self.session)), line.get("gitBranch")
        if line["type"] == "user":
            if line.get("subtype") in _TYPED_SUBTYPES and line.get("provenance", "real_user") == "real_user":
                # What the user saw of their prompt, without the files that it named or a command's template.
                shown = text_of((line.get("systemPayload") or {}).get("displayText"))
                yield self.said(line["uuid"], at, "user", shown or typed_text(parts))
        elif line["type"] != "tool_result":
            yield self.said(line["uuid"], at, ROLES[line["type"]], spoken_text(parts))
        for part in parts:
            if call := part.get("functionCall"):
                yield from self.open_call(call["id"], at, call["name"], call.get("args"))
            elif result := part.get("functionResponse"):
                yield from self.close_call(result["id"], result["response"], "error" in result["response"])


READER = QwenReader
