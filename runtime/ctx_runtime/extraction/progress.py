"""Which turns the model has read, and which sessions are due."""

import os
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from ctx_runtime.base import clock
from ctx_runtime.base.settings import DAILY_CALLS, EXTRACTION_IDLE, MODEL_SUMMARIES
from ctx_runtime.extraction.choice import choice_path
from ctx_runtime.extraction.quota import read_quota
from ctx_runtime.model.extraction import FAILED, READ, UNREAD, Progress, Purpose
from ctx_runtime.model.turn import Session, Turn
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turn_tables import READ_FOR
from ctx_runtime.store.index.turns import Turns

_LONGEST_IDLE_SECONDS = 10 * 365 * 86400
_OFFERED: dict[Purpose, str] = {"memory": "role != 'system'", "summary": "NOT recent"}


@frozen
class ExtractionJob:
    session: str
    purpose: Purpose
    # Only turns that were captured from this time on. None is for a session that the user named: all of it.
    since: str | None = None
    # Only turns up to this line of the journal.
    through: int = 2**62


def due(store: Reader, since: str, now: str) -> ExtractionJob | None:
    """The next thing for the model to read unasked, the oldest session first."""
    quiet_since = clock.seconds_after(now, -min(store.settings[EXTRACTION_IDLE], _LONGEST_IDLE_SECONDS))
    unread = store.db.execute(
        "SELECT session, mode, ended OR last_at <= ?, max(iif(role = 'assistant', seq, 0)) "
        "FROM turns INDEXED BY turns_unread JOIN sessions ON sessions.id = session "
        "WHERE extracted = 0 AND captured IS NOT NULL AND role != 'system' AND at >= ? "
        "GROUP BY session ORDER BY last_at",
        (quiet_since, since),
    ).fetchall()
    for session, mode, is_over, last_answer in unread:
        if is_over:
            return ExtractionJob(session, "memory", since)
        if mode == "turn" and last_answer:
            return ExtractionJob(session, "memory", since, last_answer)
    if store.settings[MODEL_SUMMARIES]:
        query = (
            "SELECT session FROM turns INDEXED BY turns_unsummarised "
            "WHERE summarised = 0 AND captured IS NOT NULL AND NOT recent AND at >= ? LIMIT 1"
        )
        if found := store.db.execute(query, (since,)).fetchone():
            return ExtractionJob(found[0], "summary", since)
    return None


def unread(store: Reader, task: ExtractionJob, passed_over: Sequence[str] = ()) -> Iterator[Turn]:
    """In order. Naming a session tries again the turns on which the model failed."""
    column = READ_FOR[task.purpose]
    standing = f"{column} = {UNREAD} AND captured IS NOT NULL" if task.since else f"{column} != {READ}"
    ids = store.db.execute(
        f"SELECT id FROM turns WHERE session = ? AND {standing} AND {_OFFERED[task.purpose]} "
        "AND at >= ? AND seq <= ? ORDER BY at, seq",
        (task.session, task.since or "", task.through),
    ).fetchall()
    skipped = set(passed_over)
    return filter(None, (Turns(store).find(turn_id) for (turn_id,) in ids if turn_id not in skipped))


def progress_of(store: Reader, session: str, now: str) -> Progress:
    query = "SELECT mode, memories, dropped, failure FROM sessions WHERE id = ?"
    mode, memories, dropped, failure = store.db.execute(query, (session,)).fetchone()
    pending, failed = store.db.execute(
        f"SELECT total(extracted = {UNREAD}), total({FAILED} IN (extracted, summarised)) FROM turns "
        "WHERE session = ? AND role != 'system'",
        (session,),
    ).fetchone()
    obstacle = read_quota().obstacle(now, store.settings[DAILY_CALLS]) if pending else None
    return Progress(
        state="failed" if failed else "waiting" if obstacle else "pending" if pending else "done",
        mode=mode,
        pending_turns=int(pending),
        failed_turns=int(failed),
        memories=memories,
        dropped=dropped,
        error=failure if failed else obstacle,
    )


def with_progress(store: Reader, session: Session, now: str) -> Session:
    """While no model is chosen, a session says nothing of extraction."""
    if not os.path.exists(choice_path()):
        return session
    return evolve(session, extraction=progress_of(store, session.id, now))
