"""Store and search a store's vectors: a SQLite file in the cache, and the same rows as a matrix in memory.

A vector is kept as int8 values with one scale, a quarter of its size in floats. Search is exhaustive: it
multiplies the whole matrix by the query.

The file is separate from the index, so filling it and writing the journal never wait for each other, and
rebuilding the index costs no embedding. One thread writes, and any number may search meanwhile.
"""

import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ctx_runtime.base.system import make_private_folder, open_private
from ctx_runtime.search.embedding import vector_file
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import Vectors
from ctx_runtime.store.vector_search import VectorCursor
from ctx_runtime.workspace.layout import Layout

_ROWS_AT_ONCE = 512


class VectorUpdate(NamedTuple):
    """A record's new state. With no vector, the text is unchanged and only the partition may differ."""

    record_id: str
    partition: str
    # A hash of the text, by which an unchanged text is spared the model.
    digest: str
    vector: Vectors | None


class VectorTable:
    def __init__(self, layout: Layout, card: ModelCard) -> None:
        """Open the file. One that is unreadable, or holds another model's vectors, is replaced."""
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
        vector_file.initialize(self._db, self.card)
        self.cursors = {
            stream: VectorCursor(seq, at) for stream, seq, at in self._db.execute("SELECT * FROM progress")
        }
        (count,) = self._db.execute("SELECT count(*) FROM vectors").fetchone()
        self._ids: list[str] = []
        self._rows: dict[str, int] = {}
        # Partitions are numbered from 1. A row whose record is gone has 0, so no search selects it.
        self._partition_numbers: dict[str, int] = {}
        self._matrix = np.zeros((count + 256, self.card.width), np.int8)
        self._scales = np.zeros(count + 256, np.float32)
        self._partitions = np.zeros(count + 256, np.uint8)
        for row in self._db.execute("SELECT id, shelf, scale, vector FROM vectors"):
            self._set_row(*row)

    def close(self) -> None:
        self._db.close()

    def digest(self, record_id: str) -> str | None:
        row = self._db.execute("SELECT digest FROM vectors WHERE id = ?", (record_id,)).fetchone()
        return row[0] if row else None

    def update(
        self, changed: Iterable[VectorUpdate], removed: Collection[str], stream: str, cursor: VectorCursor
    ) -> None:
        """Store a batch and its cursor in one transaction, so that a crash neither skips nor splits it."""
        written = []
        with self._db:
            for record_id, partition, digest, vector in changed:
                if vector is None:
                    query = "SELECT scale, vector FROM vectors WHERE id = ?"
                    scale, packed = self._db.execute(query, (record_id,)).fetchone()
                else:
                    scale = max(float(np.abs(vector).max()), 1e-9) / 127
                    packed = np.rint(vector / scale).astype(np.int8).tobytes()
                written.append(row := (record_id, partition, scale, packed))
                self._db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", (*row, digest))
            self._db.executemany("DELETE FROM vectors WHERE id = ?", [(gone,) for gone in removed])
            self._db.execute("REPLACE INTO progress VALUES (?, ?, ?)", (stream, *cursor))
        with self._lock:
            for row in written:
                self._set_row(*row)
            for gone in self._rows.keys() & removed:
                number = self._rows.pop(gone)
                self._partitions[number] = self._matrix[number] = 0
        self.cursors = self.cursors | {stream: cursor}

    def similarities(
        self, query: Vectors, partitions: Sequence[str], nearest: int, also: Collection[str]
    ) -> dict[str, float]:
        """Score the `nearest` rows of these partitions, and the records in `also` wherever they are.

        A score is the cosine in standard deviations above that of unrelated texts; see `calibration`.
        """
        with self._lock:
            count, matrix, scales = len(self._ids), self._matrix, self._scales
            numbers = [self._partition_numbers.get(partition, -1) for partition in partitions]
            rows = np.flatnonzero(np.isin(self._partitions[:count], numbers))
            asked = [self._rows[record_id] for record_id in also if record_id in self._rows]
        cosines = np.empty(count, np.float32)
        for start in range(0, count, _ROWS_AT_ONCE):
            # Converted a block at a time, the floats stay in the processor's cache.
            span = slice(start, min(start + _ROWS_AT_ONCE, count))
            cosines[span] = matrix[span].astype(np.float32) @ query
        cosines *= scales[:count]
        if len(rows) > nearest:
            rows = rows[np.argpartition(cosines[rows], -nearest)[-nearest:]]
        return {
            self._ids[row]: round((float(cosines[row]) - self.card.chance) / self.card.spread, 3)
            for row in (*rows.tolist(), *asked)
        }

    def _set_row(self, record_id: str, partition: str, scale: float, packed: bytes) -> None:
        row = self._rows.setdefault(record_id, len(self._ids))
        if row == len(self._ids):
            self._ids.append(record_id)
        if row == len(self._matrix):
            more = row // 4
            self._matrix = np.pad(self._matrix, ((0, more), (0, 0)))
            self._scales, self._partitions = (
                np.pad(self._scales, (0, more)),
                np.pad(self._partitions, (0, more)),
            )
        self._matrix[row] = np.frombuffer(packed, np.int8)
        self._scales[row] = scale
        self._partitions[row] = self._partition_numbers.setdefault(
            partition, len(self._partition_numbers) + 1
        )
