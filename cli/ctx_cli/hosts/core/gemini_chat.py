"""The chat format of Gemini CLI, which Qwen Code inherited.

A chat is one JSON document with its `messages`, or a log: a header, then messages and changes to earlier
ones. `/chat save` writes a third form, the `history` that was sent to the model, with no ids and no times.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from ctx_cli.hosts.core.transcript import ROLES, TranscriptReader, identifier, spoken_text, typed_text
from ctx_cli.hosts.core.transcript_file import opening_text
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import sha256
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.redaction import cleaned

# Older versions open each chat with an exchange of their own.
_PREAMBLE = ("This is the Gemini CLI.", "This is the Qwen Code.", "Got it. Thanks for the")


class ChatReader(TranscriptReader):
    """Any later line may rewrite a message or undo it, so the turns are held until the file ends."""

    @staticmethod
    def has_speaker(line: Json, kind: str) -> bool:
        messages = line.get("messages")
        return isinstance(messages, list) and any(
            isinstance(m, dict) and m.get("type") == kind for m in messages
        )

    @classmethod
    def belongs(cls, path: Path, roots: set[str]) -> bool:
        """The project is named by the hash of its path, and in newer versions by a marker file too."""
        opening, folder = opening_text(path), path.parent.parent
        hashes = [sha256(os.fsencode(root)) for root in roots]
        if folder.name in hashes or any(f'"{each}"' in opening for each in hashes):
            return True
        if (marker := folder / ".project_root").is_file():
            return any(map(Path(marker.read_text("utf-8", "replace").strip()).is_relative_to, roots))
        return '"projectHash"' not in opening and super().belongs(path, roots)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # By message: what it says, then its tool calls. Each is under its own id.
        self._messages: dict[str, dict[str, RawTurn]] = {}
        self._is_subagent = False

    def read(self, line: Json) -> Iterator[RawTurn]:
        if "$rewindTo" in line:
            self._rewind(identifier(line["$rewindTo"]))
        elif "$patch" in line:
            self._patch(line["$patch"])
        elif "history" in line:
            at = self.path.stat().st_mtime
            for number, entry in enumerate(line["history"]):
                message = {"id": number, "timestamp": at, "type": entry["role"], "content": entry["parts"]}
                yield from self.read_or_skip(message)
        elif "$set" in line or "sessionId" in line:
            fields = line.get("$set", line)
            self.session = identifier(fields.get("sessionId", self.session))
            self._is_subagent |= fields.get("kind") == "subagent"
            # A later list may have masked results and lack old messages, to make room. What is held stays.
            for message in fields.get("messages", ()):
                if not (isinstance(message, dict) and self._is_finished(str(message.get("id")))):
                    yield from self.read_or_skip(message)
        else:
            self._write(line)

    def finish(self) -> Iterator[RawTurn]:
        for turns in () if self._is_subagent else self._messages.values():
            yield from turns.values()
        yield from super().finish()

    def _is_finished(self, message: str) -> bool:
        calls = [turn for turn in self._messages.get(message, {}).values() if turn.tool]
        return bool(calls) and all(call.outcome != "pending" for call in calls)

    def _write(self, line: Json) -> None:
        at, role = line["timestamp"], ROLES[line["type"]]
        said = self.said(line["id"], at, role, _text(role, line.get("displayContent") or line["content"]))
        turns = self._messages.setdefault(said.source_id, {})
        turns[said.source_id] = said
        for call in line.get("toolCalls") or ():
            calls = [*self.open_call(call["id"], call.get("timestamp", at), call["name"], call.get("args"))]
            if call.get("status") in ("success", "error", "cancelled"):
                result = call.get("result") or []
                parts = result if isinstance(result, list) else [result]
                output = [
                    p if isinstance(p, str) else p.get("functionResponse", {}).get("response") for p in parts
                ]
                calls += self.close_call(call["id"], output, call["status"] != "success")
            calls += self._open.values()
            self._open.clear()
            turns.pop(identifier(call["id"]), None)
            # Cleaning cuts a result short, which is what keeps a long session small.
            turns |= {turn.source_id: turn for turn in map(cleaned, calls) if turn}

    def _rewind(self, first_undone: str) -> None:
        while first_undone in self._messages:
            self._messages.popitem()

    def _patch(self, patch: Json) -> None:
        """Gemini also patches to make room, by masking results and dropping old messages. Those stay."""
        for update in (patch, *patch.get("updates", ())):
            if "content" in update and (turns := self._messages.get(update["id"])):
                said = turns[update["id"]]
                turns[update["id"]] = evolve(said, text=_text(said.role, update["content"]))
        removed = [message for message in self._messages if message in patch.get("removeIds", ())]
        if 0 < len(removed) < len(self._messages) and removed == list(self._messages)[-len(removed) :]:
            self._rewind(removed[0])


def _text(role: str, content: object) -> str:
    text = typed_text(content) if role == "user" else spoken_text(content)
    return "" if text.startswith(_PREAMBLE) else text
