"""Gemini CLI's transcripts: a log of messages, and of patches to earlier ones."""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from ctx_cli.hosts.core.transcript import ROLES, TranscriptReader, first_lines, identifier, spoken_text
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.redaction import cleaned


class GeminiReader(TranscriptReader):
    """Any later line may rewrite a message or undo it, so the turns are held until the file ends."""

    host = "gemini"
    pattern = "tmp/*/chats/session-*.jsonl"

    @staticmethod
    def recognises(line: Json) -> bool:
        return "projectHash" in line

    @classmethod
    def belongs(cls, path: Path, roots: set[str]) -> bool:
        hashes = [sha256(os.fsencode(root)) for root in roots]
        if any(line.get("projectHash") in hashes for line in first_lines(path)):
            return True
        marker = path.parent.parent / ".project_root"
        if marker.is_file():
            return any(map(Path(marker.read_text("utf-8", "replace").strip()).is_relative_to, roots))
        return super().belongs(path, roots)

    def __init__(self, session: str) -> None:
        super().__init__(session)
        # By message: what it says, then its tool calls. Each is under its own id.
        self._messages: dict[str, dict[str, RawTurn]] = {}

    def read(self, line: Json) -> Iterator[RawTurn]:
        if "$rewindTo" in line:
            self._rewind(identifier(line["$rewindTo"]))
        elif "$patch" in line:
            self._patch(line["$patch"])
        elif "sessionId" in line:
            self.session = identifier(line["sessionId"])
        else:
            self._write(line)
        yield from ()

    def finish(self) -> Iterator[RawTurn]:
        for turns in self._messages.values():
            yield from turns.values()

    def _write(self, line: Json) -> None:
        at = line["timestamp"]
        said = self.said(line["id"], at, ROLES[line["type"]], spoken_text(line["content"]))
        turns = self._messages.setdefault(said.source_id, {})
        turns[said.source_id] = said
        for call in line.get("toolCalls", ()):
            calls = [*self.open_call(call["id"], call.get("timestamp", at), call["name"], call.get("args"))]
            if call.get("status") in ("success", "error", "cancelled"):
                parts = call.get("result") or ()
                result = [part.get("functionResponse", {}).get("response") for part in parts]
                calls += self.close_call(call["id"], result, call["status"] != "success")
            calls += self._open.values()
            self._open.clear()
            # Cleaning cuts a result short, which is what keeps a long session small.
            turns |= {turn.source_id: turn for turn in map(cleaned, calls) if turn}

    def _rewind(self, first_undone: str) -> None:
        while first_undone in self._messages:
            self._messages.popitem()

    def _patch(self, patch: Json) -> None:
        """Gemini also patches to make room, by masking results and dropping old messages. Those stay."""
        for update in (patch, *patch.get("updates", ())):
            if "content" in update and (turns := self._messages.get(update["id"])):
                turns[update["id"]] = evolve(turns[update["id"]], text=spoken_text(update["content"]))
        removed = [message for message in self._messages if message in patch.get("removeIds", ())]
        if 0 < len(removed) < len(self._messages) and removed == list(self._messages)[-len(removed) :]:
            self._rewind(removed[0])


READER = GeminiReader
