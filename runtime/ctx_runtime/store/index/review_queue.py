"""Queries for the review queue. They return ids and counts, since a team can bring 100,000 records."""

from collections.abc import Collection, Iterator
from contextlib import closing

from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.store.index.attributes import NEEDS_READING
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.schema import HELD

_HELD = f"FROM records INDEXED BY records_held WHERE {HELD}"


def count_held(store: Reader, kinds: Collection[str]) -> int:
    """How many records of these kinds a team gave that nobody here has accepted."""
    return int(store.scalar(f"SELECT count(*) {_HELD} AND kind IN ({', '.join('?' * len(kinds))})", *kinds))


def held_ids(store: Reader, after: int = 0) -> Iterator[tuple[int, str]]:
    """Each with its row number, from which a later call can go on."""
    return store.db.execute(f"SELECT num, id {_HELD} AND num > ? ORDER BY num", (after,))


def candidate_ids(store: Reader, *, with_held: bool) -> Iterator[str]:
    """Knowledge and then Deadends, each oldest first."""
    unheld = "" if with_held else f"AND num NOT IN (SELECT num {_HELD})"
    query = f"SELECT id FROM records WHERE kind = ? AND status = 'candidate' {unheld} ORDER BY at, num"
    for kind in MEMORY_CLASSES:
        with closing(store.db.execute(query, (kind,))) as rows:
            yield from (memory_id for (memory_id,) in rows)


def ids_to_read(store: Reader, status: str) -> list[str]:
    """The Memories whose place in the queue depends on more than their status, oldest first."""
    query = (
        "SELECT id FROM attributes CROSS JOIN records USING (id) WHERE name = ? AND value = ? "
        "ORDER BY kind DESC, num"
    )
    return store.column(query, NEEDS_READING, status)
