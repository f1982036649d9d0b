"""A store's vectors: a SQLite file in the cache, and the same rows as one matrix in memory.

The file is apart from the index, so filling it never waits for the journal's writer or makes it wait, and a
rebuilt index costs no embedding. One thread writes; any number may search meanwhile.
"""

import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ctx_runtime.recall.embedding import vector_file
from ctx_runtime.recall.embedding.card import ModelCard
from ctx_runtime.recall.embedding.encoder import Vectors
from ctx_runtime.recall.meaning import Cursor
from ctx_runtime.store.founding import make_private_folder
from ctx_runtime.store.layout import Layout
from ctx_runtime.system import open_private

_ROWS_AT_ONCE = 512


class Embedded(NamedTuple):
    """A record's new state. Without a vector, its text is unchanged and only its shelf may have moved."""

    record_id: str
    shelf: str
    digest: str
    vector: Vectors | None


class VectorTable:
    def __init__(self, layout: Layout, card: ModelCard) -> None:
        """Open the file. One that is unreadable, or holds another model's vectors, is begun anew."""
        self.card = card
        self._lock = threading.Lock()
        self._path = vector_file.path_of(layout)
        make_private_folder(layout.cache)
        try:
            self._load()
        except (sqlite3.DatabaseError, ValueError):
            self._db.close()
            vector_file.delete(layout)
            self._load()

    def _load(self) -> None:
        os.close(open_private(self._path, os.O_CREAT | os.O_WRONLY))
        self._db = sqlite3.connect(self._path, check_same_thread=False)
        vector_file.adopt(self._db, self.card)
        self.cursors = {
            stream: Cursor(seq, at) for stream, seq, at in self._db.execute("SELECT * FROM progress")
        }
        (count,) = self._db.execute("SELECT count(*) FROM vectors").fetchone()
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        # Zero marks a row whose record is gone.
        self._shelf_numbers: dict[str, int] = {}
        self._matrix = np.zeros((count + 256, self.card.width), np.int8)
        self._scales = np.zeros(count + 256, np.float32)
        self._shelves = np.zeros(count + 256, np.uint8)
        for row in self._db.execute("SELECT id, shelf, scale, vector FROM vectors"):
            self._place(*row)

    def close(self) -> None:
        self._db.close()

    def digest(self, record_id: str) -> str | None:
        row = self._db.execute("SELECT digest FROM vectors WHERE id = ?", (record_id,)).fetchone()
        return row[0] if row else None

    def update(
        self, changed: Iterable[Embedded], removed: Collection[str], stream: str, cursor: Cursor
    ) -> None:
        placed = []
        with self._db:
            for record_id, shelf, digest, vector in changed:
                if vector is None:
                    query = "SELECT scale, vector FROM vectors WHERE id = ?"
                    scale, packed = self._db.execute(query, (record_id,)).fetchone()
                else:
                    scale = max(float(np.abs(vector).max()), 1e-9) / 127
                    packed = np.rint(vector / scale).astype(np.int8).tobytes()
                placed.append(row := (record_id, shelf, scale, packed))
                self._db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", (*row, digest))
            self._db.executemany("DELETE FROM vectors WHERE id = ?", [(gone,) for gone in removed])
            self._db.execute("REPLACE INTO progress VALUES (?, ?, ?)", (stream, *cursor))
        with self._lock:
            for row in placed:
                self._place(*row)
            for gone in self._rows.keys() & removed:
                number = self._rows.pop(gone)
                self._shelves[number] = self._matrix[number] = 0
        self.cursors = self.cursors | {stream: cursor}

    def similarities(
        self, query: Vectors, shelves: Sequence[str], nearest: int, also: Collection[str]
    ) -> dict[str, float]:
        with self._lock:
            count, matrix, scales = len(self._ids), self._matrix, self._scales
            numbers = [self._shelf_numbers.get(shelf, -1) for shelf in shelves]
            rows = np.flatnonzero(np.isin(self._shelves[:count], numbers))
            asked = [self._rows[record_id] for record_id in also if record_id in self._rows]
        cosines = np.empty(count, np.float32)
        for start in range(0, count, _ROWS_AT_ONCE):
            # Widened a little at a time, the floats stay in the processor's cache.
            span = slice(start, min(start + _ROWS_AT_ONCE, count))
            cosines[span] = matrix[span].astype(np.float32) @ query
        cosines *= scales[:count]
        if len(rows) > nearest:
            rows = rows[np.argpartition(cosines[rows], -nearest)[-nearest:]]
        return {
            self._ids[row]: round((float(cosines[row]) - self.card.chance) / self.card.spread, 3)
            for row in (*rows.tolist(), *asked)
        }

    def _place(self, record_id: str, shelf: str, scale: float, packed: bytes) -> None:
        row = self._rows.setdefault(record_id, len(self._ids))
        if row == len(self._ids):
            self._ids.append(record_id)
        if row == len(self._matrix):
            more = row // 4
            self._matrix = np.pad(self._matrix, ((0, more), (0, 0)))
            self._scales, self._shelves = np.pad(self._scales, (0, more)), np.pad(self._shelves, (0, more))
        self._matrix[row] = np.frombuffer(packed, np.int8)
        self._scales[row] = scale
        self._shelves[row] = self._shelf_numbers.setdefault(shelf, len(self._shelf_numbers) + 1)
