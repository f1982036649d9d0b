"""The turns of a conversation. A tool call and its result are one turn, so nothing can part them."""

import base64
import hashlib
from typing import ClassVar, Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL
from ctx_runtime.model.extraction import Progress
from ctx_runtime.model.fields import LABEL, REFERENCE
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.record import a_time, not_blank
from ctx_runtime.text.strings import chars, one_line

Role = Literal["user", "assistant", "tool", "system"]
Outcome = Literal["ok", "failed", "pending"]

TURN_PREFIX, DIGEST_PREFIX = "turn-", "digest-"
# Types of event in the turns stream. The body of the first is {"turn": Turn}, of the second a Compaction.
TURN_RECORDED = "turn.recorded"
SESSION_COMPACTED = "session.compacted"
# In the body of a tombstone or an anchor: import keys, each with the time up to which it bars turns.
BARRED = "barredImports"

_LINE_CHARS = 160
_UNIQUE_ID_CHARS = 16
_OPENING_CHARS = 120


@frozen(kw_only=True)
class RawTurn:
    """A turn as its host reported it, before it has an id in the store."""

    session: str = field(validator=not_blank, metadata=LABEL)
    # The id that the host or the file gave it. Empty if it gave none.
    source_id: str = ""
    at: str = field(validator=a_time)
    role: Role
    speaker: str | None = field(default=None, metadata=OPTIONAL | LABEL)
    host: str | None = field(default=None, metadata=OPTIONAL | LABEL)
    # The Git branch that was checked out, where that is known. An imported tool call has none.
    branch: str | None = field(default=None, metadata=OPTIONAL | LABEL)
    tool: str | None = field(default=None, metadata=OPTIONAL | LABEL)
    call: str = field(default="", metadata=OPTIONAL)
    outcome: Outcome = field(default="ok", metadata=OPTIONAL)
    # The message, or the tool's result.
    text: str = ""
    paths: tuple[str, ...] = field(default=(), metadata=OPTIONAL | REFERENCE)
    # For a call that writes the agent's task list: what is still to do.
    open_tasks: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)
    # How much was cut from the text and the call. The model saw it, so it counts towards the window.
    omitted_chars: int = field(default=0, metadata=OPTIONAL)

    @property
    def size(self) -> int:
        return chars(self.call) + chars(self.text) + self.omitted_chars

    @property
    def digest(self) -> str:
        """Equal for a hook's and a transcript's copy, so it omits a tool's result, in which they differ."""
        return _short_hash(self.role, "".join((self.call if self.tool else self.text).split()))

    @property
    def copy_key(self) -> int | None:
        """The same in every conversation into which a host copied the turn, as it does for a fork.

        A short id may be only a counter, so the time must then agree too. Only the opening of the text is
        used, since releases differ in where they cut a call.
        """
        if not (self.host and self.source_id):
            return None
        at = self.at if len(self.source_id) < _UNIQUE_ID_CHARS else ""
        opening = "".join((self.call if self.tool else self.text)[:_OPENING_CHARS].split())
        parts = compact_json([self.host, self.source_id, at, self.role, opening])
        return int.from_bytes(hashlib.sha256(parts).digest()[:8], signed=True)

    @property
    def import_keys(self) -> list[str]:
        """Hashes by which an import knows this turn after its erasure, whatever id a hook had given it."""
        keys = [_short_hash(self.session, self.digest), self.copy_key]
        return [str(key) for key in keys if key is not None]

    @property
    def searched(self) -> str:
        return f"{self.call}\n{self.text}" if self.call else self.text

    @property
    def who(self) -> str:
        name = self.speaker or self.tool or self.role
        return name if self.outcome == "ok" else f"{name} ({self.outcome})"

    @property
    def line(self) -> str:
        if self.open_tasks:
            words = "still to do: " + "; ".join(self.open_tasks)
        elif self.call and self.text:
            words = f"{one_line(self.call, _LINE_CHARS // 2)} → {self.text}"
        else:
            words = self.call or self.text
        return one_line(words, _LINE_CHARS)


@frozen(kw_only=True)
class Turn(RawTurn):
    KIND: ClassVar[str] = "turn"
    ID_FIELD: ClassVar[str] = "turn_id"

    turn_id: str
    origin: Literal["capture", "import"]
    # A model's one-line summary of it.
    gist: str = field(default="", metadata=OPTIONAL)


@frozen
class Extract:
    """A sentence of the summary. It points into its turn, so erasing the turn erases it too."""

    turn_id: str
    start: int
    end: int
    weight: float
    # It stands for the turn's model-written summary (`gist`), not for a part of its text.
    written: bool = field(default=False, metadata=OPTIONAL)


@frozen
class Compaction:
    session: str
    # The turns that leave the recent view.
    moved: tuple[str, ...]
    # The whole summary as it now is, oldest first.
    summary: tuple[Extract, ...]


@frozen(kw_only=True)
class Session:
    id: str
    host: str | None
    started_at: str
    last_at: str
    turns: int
    recent_turns: int
    # `partial` while no answer follows the last request.
    status: Literal["complete", "partial"]
    title: str
    extraction: Progress | None = field(default=None, metadata=OPTIONAL)


def turn_id_of(session: str, source_id: str) -> str:
    return TURN_PREFIX + _short_hash(session, source_id)


def digest_id(request_id: str) -> str:
    """A digest is named after the turn of the request that it opens with."""
    return DIGEST_PREFIX + request_id.removeprefix(TURN_PREFIX)


def request_id_of(record_id: str) -> str:
    """The turn that a digest is named after. Any other id comes back as it is."""
    is_digest = record_id.startswith(DIGEST_PREFIX)
    return TURN_PREFIX + record_id.removeprefix(DIGEST_PREFIX) if is_digest else record_id


def session_key_of(session: str) -> str:
    """The import key that stands for all turns of a session."""
    return _short_hash(session)


def _short_hash(*parts: str) -> str:
    return base64.b32encode(hashlib.sha256(compact_json(parts)).digest()[:10]).decode()[:12].lower()
