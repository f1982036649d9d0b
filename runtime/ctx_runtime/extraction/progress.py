"""Which turns the model has read, and which sessions are due."""

import os

from attrs import evolve

from ctx_runtime.base import clock
from ctx_runtime.base.settings import EXTRACTION_IDLE, MODEL_SUMMARIES
from ctx_runtime.extraction.choice import choice_path, daily_cap
from ctx_runtime.extraction.quota import read_quota
from ctx_runtime.model.extraction import Progress
from ctx_runtime.model.turn import Session
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.unread_turns import (
    ExtractionJob,
    extraction_counts,
    unread_sessions,
    unsummarised_session,
)

_LONGEST_IDLE_SECONDS = 10 * 365 * 86400


def due(store: Reader, since: str, now: str) -> ExtractionJob | None:
    """The next job for automatic extraction, oldest session first."""
    idle_since = clock.seconds_after(now, -min(store.settings[EXTRACTION_IDLE], _LONGEST_IDLE_SECONDS))
    for session, mode, is_over, last_answer in unread_sessions(store, since, idle_since):
        if is_over:
            return ExtractionJob(session, "memory", since)
        if mode == "turn" and last_answer:
            return ExtractionJob(session, "memory", since, last_answer)
    if store.settings[MODEL_SUMMARIES] and (compacted := unsummarised_session(store, since)):
        return ExtractionJob(compacted, "summary", since)
    return None


def progress_of(store: Reader, session: str, now: str) -> Progress:
    mode, memories, dropped, failure, pending, failed = extraction_counts(store, session)
    obstacle = read_quota().obstacle(now, daily_cap(store.settings)) if pending else None
    return Progress(
        state="failed" if failed else "waiting" if obstacle else "pending" if pending else "done",
        mode=mode,
        pending_turns=pending,
        failed_turns=failed,
        memories=memories,
        dropped=dropped,
        error=failure if failed else obstacle,
    )


def with_progress(store: Reader, session: Session, now: str) -> Session:
    """The session with its extraction progress, or unchanged if no model is chosen."""
    if not os.path.exists(choice_path()):
        return session
    return evolve(session, extraction=progress_of(store, session.id, now))
