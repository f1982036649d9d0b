"""Track how far the sync with a team has come.

The state is in the index, so it changes in one transaction with the records. It is only a cache: without it
the next sync compares everything, and reaches the same result.
"""

from attrs import evolve, frozen

from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.store.index import team_copies
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.tracked_files import note_seen
from ctx_runtime.store.index.writer import Index
from ctx_runtime.team.connection import Team

_KEY = "team"


@frozen(kw_only=True)
class SyncCursor:
    """The last change that was taken from a database, and the mark of the push that made it."""

    seq: int = 0
    mark: str | None = None


@frozen(kw_only=True)
class SyncProgress:
    connection: str
    cursor: SyncCursor = SyncCursor()
    # No line of the journal up to this one has anything left to send.
    settled: int = 0
    synced_at: str | None = None
    # The user is only a reader of the database.
    read_only: bool = False


def progress(store: Reader, team: Team | None) -> SyncProgress | None:
    """This connection's progress. None if it has none; the noted copies are then invalid too."""
    noted = store.meta(_KEY)
    return from_json(noted, SyncProgress) if team and noted and noted["connection"] == team.id else None


def begin(index: Index, team: Team, *, afresh: bool = False) -> SyncProgress:
    """The progress of this connection, reset first if it belongs to another connection or `afresh` is set."""
    if not afresh and (known := progress(index, team)):
        return known
    team_copies.clear(index)
    note_seen(index, "team", {})
    index.set_meta(_KEY, to_json(fresh := SyncProgress(connection=team.id)))
    return fresh


def advance(index: Index, team: Team, **changes: object) -> None:
    index.set_meta(_KEY, to_json(evolve(begin(index, team), **changes)))  # type: ignore[arg-type]


def recheck(index: Index, team: Team, record_id: str) -> None:
    """Move `settled` back to before this record, since the team has turned out to be behind on it."""
    if last := team_copies.last_line_about(index, record_id):
        advance(index, team, settled=min(begin(index, team).settled, last - 1))


@frozen(kw_only=True)
class SyncCounts:
    received: int = 0
    # Records that the team had forgotten, and that are now erased here.
    erased: int = 0
    sent: int = 0
    withdrawn: int = 0
    forgotten: int = 0
