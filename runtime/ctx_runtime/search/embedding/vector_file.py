"""The SQLite file that holds a store's vectors: its schema, and the model that it belongs to.

This is apart from `vectors` so that `ctx status` and erasure can count or delete vectors without numpy.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ctx_runtime.base.system import remove_file
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.workspace.layout import Layout

_VERSION = 1
# The column `shelf` holds the search partition. Its name is part of the stored format.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS model (version INTEGER NOT NULL, id TEXT NOT NULL, width INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS progress (stream TEXT PRIMARY KEY, seq INTEGER NOT NULL, at TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS vectors (
    id TEXT PRIMARY KEY, shelf TEXT NOT NULL, scale REAL NOT NULL, vector BLOB NOT NULL, digest TEXT NOT NULL
);
"""


def path_of(layout: Layout) -> str:
    return layout.path("cache/vectors.sqlite")


def delete(layout: Layout) -> None:
    for suffix in ("-journal", ""):
        remove_file(path_of(layout) + suffix)


def initialize(db: sqlite3.Connection, card: ModelCard) -> None:
    """Create the tables and record the model, if the file is new. Raises ValueError if it has another."""
    # Much of a text can be recovered from its vector, so a deleted row must be overwritten.
    db.executescript(f"PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; {_SCHEMA}")
    with db:
        db.execute("INSERT INTO model SELECT ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM model)", _owner(card))
    if not _belongs_to(db, card):
        raise ValueError("these are another model's vectors")


def count(layout: Layout, card: ModelCard) -> int:
    """How many of this model's vectors there are. Creates and changes nothing."""
    try:
        with closing(sqlite3.connect(f"{Path(path_of(layout)).as_uri()}?mode=ro", uri=True)) as db:
            return (
                int(db.execute("SELECT count(*) FROM vectors").fetchone()[0]) if _belongs_to(db, card) else 0
            )
    except sqlite3.Error:
        return 0


def _belongs_to(db: sqlite3.Connection, card: ModelCard) -> bool:
    return bool(db.execute("SELECT * FROM model").fetchone() == _owner(card))


def _owner(card: ModelCard) -> tuple[int, str, int]:
    return _VERSION, card.id, card.width


def erase(layout: Layout, record_ids: Iterable[str]) -> None:
    """Delete these records' vectors and overwrite their bytes, whether or not an embedder is running."""
    if os.path.exists(path := path_of(layout)):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("PRAGMA secure_delete = ON")
            if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'vectors'").fetchone():
                db.executemany("DELETE FROM vectors WHERE id = ?", zip(record_ids))
