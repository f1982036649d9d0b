"""What was last seen of each Markdown file, in the mirror and in a team's folder."""

from typing import Literal

from attrs import astuple, define

from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index

Folder = Literal["mirror", "team"]


@define
class TrackedFile:
    """Kept in the index, and so only a cache: without it, every file is read again."""

    name: str
    # None once the file has gone.
    stamp: str | None = None
    id: str | None = None
    # The store's revision when the file was last written or read. It is written again when that moves.
    revision: str | None = None
    # What the last edit by hand started from. An editor that stays open saves from it again.
    base: str | None = None
    fault: str | None = None


def last_seen(store: Reader, folder: Folder) -> dict[str, TrackedFile]:
    query = "SELECT name, stamp, id, revision, base, fault FROM tracked_files WHERE folder = ?"
    return {row[0]: TrackedFile(*row) for row in store.db.execute(query, (folder,))}


def note_seen(index: Index, folder: Folder, seen: dict[str, TrackedFile]) -> None:
    """Replace all that is known of the folder."""
    before = last_seen(index, folder)
    gone = ((folder, name) for name in before.keys() - seen.keys())
    index.db.executemany("DELETE FROM tracked_files WHERE folder = ? AND name = ?", gone)
    changed = ((folder, *astuple(row)) for row in seen.values() if row != before.get(row.name))
    index.db.executemany("REPLACE INTO tracked_files VALUES (?, ?, ?, ?, ?, ?, ?)", changed)
