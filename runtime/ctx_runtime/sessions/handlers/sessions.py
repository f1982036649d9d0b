"""Listing, measuring, compacting and deleting conversations."""

from collections import Counter
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.settings import CAPTURE, TURN_RETENTION
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import Role
from ctx_runtime.operations.id_prefixes import OTHER_ID
from ctx_runtime.operations.table import HandlerResult, NoArguments, operation
from ctx_runtime.sessions import compaction
from ctx_runtime.sessions.summary import text_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import CURRENT, Turns
from ctx_runtime.text.strings import chars, estimate_tokens

_MOST = 2**31
_BIGGEST = 5


@frozen(kw_only=True)
class NamedSession(Strict):
    id: str = field(validator=not_blank, metadata=OTHER_ID)


@frozen(kw_only=True)
class MeasureSession(Strict):
    id: str = field(default=CURRENT, validator=not_blank, metadata=OTHER_ID)
    window: int = field(default=200_000, validator=not_negative)


@frozen(kw_only=True)
class CompactSession(NamedSession):
    keep: int = field(default=compaction.KEPT_TURNS, validator=not_negative)
    dry_run: bool = False


@frozen
class Consumer:
    id: str
    role: Role
    tokens: int
    tool: str | None = field(default=None, metadata=OPTIONAL)


@frozen
class Window:
    size: int
    remaining: int
    # If the summary stood in for the turns that were compacted.
    remaining_if_compacted: int


@frozen(kw_only=True)
class SessionStats:
    session: str
    turns: int
    tokens: int
    recent_tokens: int
    summary_tokens: int
    by_role: dict[str, int]
    by_tool: dict[str, int]
    biggest: tuple[Consumer, ...]
    window: Window


@frozen(kw_only=True)
class Compacted:
    status: Literal["compacted", "planned", "unchanged"]
    session: str
    moved_turns: int
    recent_turns: int
    summary_chars: int
    summary: tuple[str, ...]


@frozen(kw_only=True)
class CaptureStatus:
    enabled: bool
    sessions: int
    turns: int
    retention_days: float
    # By host, of its latest session: `partial` if it gave no final answer.
    hosts: dict[str, str]


@operation("session.stats", "read", needs_index=True)
def measure_session(store: Reader, caller: Caller, request: MeasureSession) -> SessionStats:
    """Estimate what takes up a conversation's window. No message text is given."""
    turns = Turns(store)
    session = turns.named(caller, request.id)
    by_role, by_tool, count, recent = Counter[str](), Counter[str](), 0, 0
    for role, tool, is_recent, number, size in turns.sizes(session):
        count += number
        recent += _tokens(size) * is_recent
        by_role[role] += _tokens(size)
        if tool:
            by_tool[tool] += _tokens(size)
    summary = estimate_tokens("\n".join(map(text_of, turns.summary(session))))
    window = request.window
    return SessionStats(
        session=session,
        turns=count,
        tokens=by_role.total(),
        recent_tokens=recent,
        summary_tokens=summary,
        by_role=dict(by_role.most_common()),
        by_tool=dict(by_tool.most_common()),
        biggest=tuple(
            Consumer(t.turn_id, t.role, _tokens(t.size), t.tool) for t in turns.largest(session, _BIGGEST)
        ),
        window=Window(window, max(window - by_role.total(), 0), max(window - recent - summary, 0)),
    )


@operation("session.compact", "write")
def compact_session(store: Reader, caller: Caller, request: CompactSession) -> HandlerResult[Compacted]:
    """Move old turns from the recent view into the summary. They stay searchable."""
    turns = Turns(store)
    session = turns.session(turns.named(caller, request.id))
    plan = compaction.plan(turns, session.id, request.keep)
    summary = tuple(map(text_of, plan.summary))
    result = Compacted(
        status="unchanged" if not plan.moved else "planned" if request.dry_run else "compacted",
        session=session.id,
        moved_turns=len(plan.moved),
        recent_turns=session.recent_turns - len(plan.moved),
        summary_chars=chars("\n".join(summary)),
        summary=summary,
    )
    return HandlerResult(result, () if request.dry_run else plan.events)


@operation("session.capture", "read", needs_index=True)
def capture_status(store: Reader, caller: Caller, request: NoArguments) -> CaptureStatus:
    """Say whether conversations are recorded here, and how much is stored."""
    turns = Turns(store)
    sessions, count = turns.totals()
    return CaptureStatus(
        enabled=store.settings[CAPTURE],
        sessions=sessions,
        turns=count,
        retention_days=store.settings[TURN_RETENTION],
        hosts={session.host: session.status for session in reversed(turns.sessions(100)) if session.host},
    )


def _tokens(size: int) -> int:
    return (size + 3) // 4
