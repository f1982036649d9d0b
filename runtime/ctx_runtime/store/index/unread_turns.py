"""Which turns the extraction model has yet to read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attrs import frozen

from ctx_runtime.model.extraction import FAILED, READ, UNREAD, Mode, Purpose
from ctx_runtime.model.turn import Turn
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turn_tables import READ_FOR
from ctx_runtime.store.index.turns import Turns

_OFFERED: dict[Purpose, str] = {"memory": "role != 'system'", "summary": "NOT recent"}


@frozen
class ExtractionJob:
    session: str
    purpose: Purpose
    # Only turns that were captured from this time on. None is for a session that the user named: all of it.
    since: str | None = None
    # Only turns up to this line of the journal.
    through: int = 2**62


def unread(store: Reader, task: ExtractionJob, passed_over: Sequence[str] = ()) -> Iterator[Turn]:
    """In order. Naming a session tries again the turns on which the model failed."""
    column = READ_FOR[task.purpose]
    is_unread = f"{column} = {UNREAD} AND captured IS NOT NULL" if task.since else f"{column} != {READ}"
    ids = store.db.execute(
        f"SELECT id FROM turns WHERE session = ? AND {is_unread} AND {_OFFERED[task.purpose]} "
        "AND at >= ? AND seq <= ? ORDER BY at, seq",
        (task.session, task.since or "", task.through),
    ).fetchall()
    skipped = set(passed_over)
    return filter(None, (Turns(store).find(turn_id) for (turn_id,) in ids if turn_id not in skipped))


class UnreadSession(NamedTuple):
    session: str
    mode: Mode
    # It has ended, or has been idle for long enough.
    is_over: bool
    # The journal line of its last unread answer, or 0.
    last_answer: int


class ExtractionCounts(NamedTuple):
    mode: Mode
    memories: int
    dropped: int
    failure: str | None
    pending_turns: int
    failed_turns: int


def unread_sessions(store: Reader, since: str, idle_since: str) -> list[UnreadSession]:
    """Those with unread turns that were captured from `since` on, the least recently active first."""
    rows = store.db.execute(
        "SELECT session, mode, ended OR last_at <= ?, max(iif(role = 'assistant', seq, 0)) "
        "FROM turns INDEXED BY turns_unread JOIN sessions ON sessions.id = session "
        "WHERE extracted = 0 AND captured IS NOT NULL AND role != 'system' AND at >= ? "
        "GROUP BY session ORDER BY last_at",
        (idle_since, since),
    )
    return [UnreadSession(*row) for row in rows]


def unsummarised_session(store: Reader, since: str) -> str | None:
    query = (
        "SELECT session FROM turns INDEXED BY turns_unsummarised "
        "WHERE summarised = 0 AND captured IS NOT NULL AND NOT recent AND at >= ? LIMIT 1"
    )
    return str(row[0]) if (row := store.db.execute(query, (since,)).fetchone()) else None


def extraction_counts(store: Reader, session: str) -> ExtractionCounts:
    query = "SELECT mode, memories, dropped, failure FROM sessions WHERE id = ?"
    mode, memories, dropped, failure = store.row(query, session)
    pending, failed = store.db.execute(
        f"SELECT total(extracted = {UNREAD}), total({FAILED} IN (extracted, summarised)) FROM turns "
        "WHERE session = ? AND role != 'system'",
        (session,),
    ).fetchone()
    return ExtractionCounts(mode, memories, dropped, failure, int(pending), int(failed))
