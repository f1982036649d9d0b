"""Bringing turns in from transcripts, and looking around one."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import RawTurn, Role, Turn
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.sessions.ingest import IngestCounts, ingest
from ctx_runtime.sessions.redaction import MESSAGE_CHARS
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.text.strings import estimate_tokens

_MOST_ON_A_SIDE = 100


@frozen(kw_only=True)
class CaptureTurns(Strict):
    turns: tuple[RawTurn, ...]


@frozen(kw_only=True)
class ImportTurns(CaptureTurns):
    dry_run: bool = False


@frozen(kw_only=True)
class Around(Strict):
    id: str = field(validator=not_blank)
    before: int = field(default=3, validator=not_negative)
    after: int = field(default=3, validator=not_negative)


@frozen(kw_only=True)
class Row:
    """A turn in one line. `tokens` is what getting the whole of it would cost."""

    id: str
    source_id: str
    at: str
    role: Role
    speaker: str | None = field(default=None, metadata=OPTIONAL)
    tool: str | None = field(default=None, metadata=OPTIONAL)
    outcome: str = field(default="ok", metadata=OPTIONAL)
    preview: str
    tokens: int

    @classmethod
    def of(cls, turn: Turn) -> "Row":
        return cls(
            id=turn.turn_id,
            source_id=turn.source_id,
            at=turn.at,
            role=turn.role,
            speaker=turn.speaker,
            tool=turn.tool,
            outcome=turn.outcome,
            preview=turn.line,
            tokens=estimate_tokens(turn.searched),
        )


@frozen(kw_only=True)
class Timeline:
    layer: Literal["L1"] = "L1"
    id: str
    session: str
    rows: tuple[Row, ...]


@operation("turn.import", "write", text_limit=4 * MESSAGE_CHARS)
def import_turns(store: Reader, caller: Caller, request: ImportTurns) -> HandlerResult[IngestCounts]:
    """Store one batch of a transcript's turns. Those that are known already are passed over."""
    taken, events = ingest(store, caller, request.turns, "import")
    return HandlerResult(taken, () if request.dry_run else events)


@operation("turn.capture", "write", text_limit=4 * MESSAGE_CHARS)
def capture_turns(store: Reader, caller: Caller, request: CaptureTurns) -> HandlerResult[IngestCounts]:
    """Record turns as they are said. Unless capture is on, nothing is kept."""
    if not store.settings[CAPTURE]:
        return HandlerResult(IngestCounts(0, 0))
    return HandlerResult(*ingest(store, caller, request.turns, "capture"))


@operation("turn.timeline", "read", needs_index=True)
def timeline(store: Reader, caller: Caller, request: Around) -> Timeline:
    """List the turns before and after one, a line for each."""
    turns = Turns(store)
    turn = turns.require(request.id.strip())
    sides = min(request.before, _MOST_ON_A_SIDE), min(request.after, _MOST_ON_A_SIDE)
    before, after = turns.neighbours(turns.outlines([turn.turn_id])[turn.turn_id], *sides)
    rows = tuple(Row.of(turns.require(turn_id)) for turn_id in (*reversed(before), turn.turn_id, *after))
    return Timeline(id=turn.turn_id, session=turn.session, rows=rows)
