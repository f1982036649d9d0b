"""What the team is known to hold, and how far the exchange has come.

It is in the index, so it changes in one transaction with the records, and is only a cache: without it the
next sync compares everything, and comes to the same end.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from attrs import evolve, frozen

from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index
from ctx_runtime.team.connection import Team

_KEY = "team"

# `closed`: withdrawn by someone else, who alone can share it again. `part`: inside a handoff.
# `unreadable`: perhaps of a newer release, and so never written over.
CopyState = Literal["live", "withdrawn", "closed", "forgotten", "part", "unreadable"]


class Copy(NamedTuple):
    state: CopyState
    # The team's revision. A change is sent as a successor of this one.
    revision: str | None = None
    # The revision here that needs no sending.
    level: str | None = None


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
    """None if nothing is known of this connection. Then no copy counts either."""
    noted = store.noted(_KEY)
    return from_json(noted, SyncProgress) if team and noted and noted["connection"] == team.id else None


def begin(index: Index, team: Team, *, afresh: bool = False) -> SyncProgress:
    if not afresh and (known := progress(index, team)):
        return known
    index.db.execute("DELETE FROM team_copies")
    index.db.execute("DROP TABLE IF EXISTS team_files")
    index.note(_KEY, to_json(fresh := SyncProgress(connection=team.id)))
    return fresh


def advance(index: Index, team: Team, **changes: object) -> None:
    index.note(_KEY, to_json(evolve(begin(index, team), **changes)))  # type: ignore[arg-type]


def look_again_at(index: Index, team: Team, record_id: str) -> None:
    """The team has proved to be behind on a record that may have been settled."""
    query = "SELECT max(+seq) FROM lines WHERE record = ? AND +stream = 'records'"
    if last := index.db.execute(query, (record_id,)).fetchone()[0]:
        advance(index, team, settled=min(begin(index, team).settled, last - 1))


def copy_of(store: Reader, record_id: str) -> Copy | None:
    query = "SELECT state, revision, level FROM team_copies WHERE id = ?"
    return Copy(*row) if (row := store.db.execute(query, (record_id,)).fetchone()) else None


def note_copy(index: Index, record_id: str, copy: Copy) -> None:
    index.db.execute("REPLACE INTO team_copies VALUES (?, ?, ?, ?)", (record_id, *copy))


def note_parts(index: Index, record_ids: Iterable[str]) -> None:
    index.db.executemany("INSERT OR IGNORE INTO team_copies (id, state) VALUES (?, 'part')", zip(record_ids))


def unreadable_ids(store: Reader) -> list[str]:
    return [row[0] for row in store.db.execute("SELECT id FROM team_copies WHERE state = 'unreadable'")]


def count_live(store: Reader) -> int:
    query = (
        "SELECT count(*) FROM team_copies JOIN records USING (id) "
        "WHERE state = 'live' AND +kind != 'passage' AND +status != 'removed'"
    )
    return int(store.db.execute(query).fetchone()[0])


@frozen(kw_only=True)
class SyncCounts:
    received: int = 0
    # Records that the team had forgotten, and that are now erased here.
    erased: int = 0
    sent: int = 0
    withdrawn: int = 0
    forgotten: int = 0
