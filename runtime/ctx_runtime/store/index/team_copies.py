"""What the team is known to hold of each record. Without it, the next sync compares everything."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ctx_runtime.model.kinds import SHARED_KINDS
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index

# `closed`: withdrawn by someone else, who alone can share it again. `part`: inside a handoff.
# `unreadable`: perhaps of a newer release, and so never written over.
CopyState = Literal["live", "withdrawn", "closed", "forgotten", "part", "unreadable"]
_TOUCHED = f"""
SELECT lines.seq, lines.record, records.kind, copies.state, copies.revision, copies.synced FROM lines
LEFT JOIN records ON records.id = lines.record
LEFT JOIN team_copies AS copies ON :known AND copies.id = lines.record
WHERE lines.stream = 'records' AND lines.seq > :after AND (
    +records.kind IN {SHARED_KINDS} AND records.revision IS NOT copies.synced
    OR records.id IS NULL AND copies.state != 'forgotten' AND lines.record IN tombstones
) ORDER BY lines.seq"""


class TeamCopy(NamedTuple):
    state: CopyState
    # The team's revision. A change is sent as a successor of this one.
    revision: str | None = None
    # The revision here that needs no sending.
    synced: str | None = None


def copy_of(store: Reader, record_id: str) -> TeamCopy | None:
    row = store.row("SELECT state, revision, synced FROM team_copies WHERE id = ?", record_id)
    return TeamCopy(*row) if row else None


def note_copy(index: Index, record_id: str, copy: TeamCopy) -> None:
    index.db.execute("REPLACE INTO team_copies VALUES (?, ?, ?, ?)", (record_id, *copy))


def note_parts(index: Index, record_ids: Iterable[str]) -> None:
    index.db.executemany("INSERT OR IGNORE INTO team_copies (id, state) VALUES (?, 'part')", zip(record_ids))


def unreadable_ids(store: Reader) -> list[str]:
    return store.column("SELECT id FROM team_copies WHERE state = 'unreadable'")


def count_live(store: Reader) -> int:
    query = (
        "SELECT count(*) FROM team_copies JOIN records USING (id) "
        "WHERE state = 'live' AND +kind != 'passage' AND +status != 'removed'"
    )
    return int(store.scalar(query))


def clear(index: Index) -> None:
    index.db.execute("DELETE FROM team_copies")


def last_line_about(store: Reader, record_id: str) -> int | None:
    query = "SELECT max(+seq) FROM lines WHERE record = ? AND +stream = 'records'"
    return int(seq) if (seq := store.scalar(query, record_id)) else None


def unsynced(store: Reader, after: int, *, known: bool) -> Iterator[tuple[int, str, bool, TeamCopy | None]]:
    """For each line past `after` whose record the team lacks: its number, the id, whether the record still
    exists, and the team's copy. Unless the connection is `known`, no copy counts."""
    for seq, record_id, kind, *copy in store.db.execute(_TOUCHED, {"known": known, "after": after}):
        yield seq, record_id, kind is not None, TeamCopy(*copy) if copy[0] else None
