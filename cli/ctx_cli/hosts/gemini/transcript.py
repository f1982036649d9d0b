"""Gemini CLI's transcripts."""

from ctx_cli.hosts.core.gemini_chat import ChatReader
from ctx_runtime.model.convert import Json


class GeminiReader(ChatReader):
    host = "gemini"
    patterns = ("tmp/*/chats/session-*.json*",)

    @staticmethod
    def recognises(line: Json) -> bool:
        return ("projectHash" in line and not ChatReader.has_speaker(line, "qwen")) or "history" in line


READER = GeminiReader
