"""Apply the journal's events to the SQLite index.

New events and replayed ones go through the same `apply`, so a rebuilt index equals the live one. What is kept
here besides, such as file stamps and sync state, must be safe to lose.
"""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Self

from ctx_runtime.base.system import make_private_folder, open_private, remove_file
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import TOMBSTONE, Event, StreamName
from ctx_runtime.model.identity import compact_json, indented_json
from ctx_runtime.model.kinds import KINDS, RecordKind
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.store.index import attributes, turn_tables
from ctx_runtime.store.index.connections import connect
from ctx_runtime.store.index.corpus import ScannedCorpus, StoredCorpus
from ctx_runtime.store.index.digest_tables import DigestTables
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.index.schema import INDEX_VERSION, SCHEMA
from ctx_runtime.store.journal.lines import Line
from ctx_runtime.store.journal.stream import Position
from ctx_runtime.store.project import Project
from ctx_runtime.workspace.layout import Layout

_ROWS_AT_ONCE = 100
_IDLE_LOG_BYTES = 2 << 20


class Index(Reader):
    @classmethod
    def on_disk(cls, project: Project) -> Self:
        """Open the cache for writing; one that is unreadable or of another version is begun anew."""
        layout = project.layout
        make_private_folder(layout.cache)
        os.close(open_private(layout.index, os.O_CREAT | os.O_WRONLY))
        db = connect(layout.index)
        try:
            version = db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.DatabaseError:
            version = None
        if version != INDEX_VERSION:
            db.close()
            delete_cache(layout)
            os.close(open_private(layout.index, os.O_CREAT | os.O_WRONLY))
            db = connect(layout.index)
            db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {SCHEMA}")
            StoredCorpus.create(db)
            db.execute(f"PRAGMA user_version = {INDEX_VERSION}")
            db.execute("COMMIT")
        # The journal's fsync is the one that counts: what a power cut takes from here is replayed.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_size_limit = 8388608")
        db.execute("PRAGMA secure_delete = ON")
        # Otherwise each write of a Memory makes a temporary file, for the pages that its savepoint keeps.
        db.execute("PRAGMA temp_store = MEMORY")
        return cls(project, db, StoredCorpus(db))

    @classmethod
    def in_memory(cls, project: Project) -> Self:
        db = connect(":memory:")
        db.executescript(f"PRAGMA temp_store = MEMORY; {SCHEMA} BEGIN;")
        return cls(project, db, ScannedCorpus())

    def apply(self, event: Event, seq: int, at: str) -> None:
        if event.stream == "activity":
            if event.type == TOMBSTONE:
                self.db.executemany("DELETE FROM activity WHERE seq = ?", zip(event.body["erased"]))
                # A tombstone from another journal lists no lines of this one, only its conversation.
                about = "type = ? AND json_extract(CAST(body AS TEXT), '$.conversation') = ?"
                self.db.execute(f"DELETE FROM activity WHERE {about}", (PROMPT_SEEN, event.record_id))
            row = (seq, at, event.type, event.record_id, compact_json(event.body))
            self.db.execute("INSERT INTO activity VALUES (?, ?, ?, ?, ?)", row)
            return
        if event.stream == "turns":
            turn_tables.TurnTables(self.db, self.corpus).apply(event, seq)
            return
        kind, _, verb = event.type.partition(".")
        if event.type == TOMBSTONE:
            self._forget(event.record_id)
        else:
            self._put(kind, event.body["record"], imported=verb == "imported")
        if kind not in ("use", "focus"):
            self.set_meta(LAST_CHANGE, seq)

    def replay(self, stream: StreamName, batch: list[Line]) -> None:
        with self.corpus.in_bulk():
            for line in batch:
                if line.body is not None:
                    self.apply(Event(stream, line.type, line.record_id, line.body), line.seq, line.at)
        self.advance(stream, batch)

    def advance(self, stream: StreamName, batch: list[Line]) -> None:
        """Record where the lines of an applied batch are, and move the stream's position past them."""
        rows = (_line_row(stream, line) for line in batch if stream != "activity" or line.request_id)
        self.db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self.set_meta(f"position:{stream}", to_json(Position.after(batch[-1])))
        if stream == "turns":
            DigestTables(self.db, self.corpus).refresh()

    @contextmanager
    def trial(self) -> Iterator[Callable[[Event], None]]:
        """Apply events to see what follows from them. All is rolled back when the block ends."""
        self.db.execute("SAVEPOINT trial")
        try:
            yield partial(self.apply, seq=0, at="")
        finally:
            if self.db.in_transaction:
                self.db.execute("ROLLBACK TO trial")
                self.db.execute("RELEASE trial")

    def retire(self, stream: StreamName, up_to_seq: int) -> None:
        """Delete what the lines up to this one added, as if the stream began after it."""
        if stream == "turns":
            retired = "SELECT record FROM lines WHERE stream = 'turns' AND seq <= ? AND type = ?"
            self.db.execute(f"DELETE FROM tombstones WHERE id IN ({retired})", (up_to_seq, TOMBSTONE))
            turn_tables.TurnTables(self.db, self.corpus).retire(up_to_seq)
        else:
            self.db.execute("DELETE FROM activity WHERE seq <= ?", (up_to_seq,))
        self.db.execute("DELETE FROM lines WHERE stream = ? AND seq <= ?", (stream, up_to_seq))

    def wipe_deleted(self) -> bool:
        """Leave no copy of a deleted row in any page or in the log. False if a reader held the log open."""
        # The whole index is copied to temporary storage, and may be larger than the service should grow.
        self.db.execute("PRAGMA temp_store = FILE")
        try:
            self.db.execute("VACUUM")
        finally:
            self.db.execute("PRAGMA temp_store = MEMORY")
        return not self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def release_log(self) -> None:
        """Give back the disk space that a burst of writes made the write-ahead log take."""
        if os.path.getsize(f"{self.project.layout.index}-wal") > _IDLE_LOG_BYTES:
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def load(self, kind: str, items: Iterable[tuple[Json, bytes]]) -> None:
        """Fill the index in bulk with records that it does not hold, from files that we wrote."""
        first = self.scalar("SELECT coalesce(max(num), 0) + 1 FROM records")
        numbered = enumerate(items, first)
        # Many rows to a statement go in a third quicker than one each.
        while some := list(islice(numbered, _ROWS_AT_ONCE)):
            values: list[object] = []
            for num, (record, body) in some:
                columns = _columns(kind, record)
                values += (num, *columns, body)
                self._index_text(num, columns[0], KINDS[kind], record)
            rows = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(some))
            self.db.execute(f"INSERT INTO records VALUES {rows}", values)
        self.db.execute(
            "REPLACE INTO counts SELECT kind, status, count(*) FROM records WHERE kind = ? GROUP BY status",
            (kind,),
        )

    def set_meta(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, compact_json(value).decode()))

    def _put(self, kind: str, record: Json, *, imported: bool) -> None:
        record_id, _, status, *_ = columns = _columns(kind, record)
        old = self.row("SELECT num, status FROM records WHERE id = ? AND kind = ?", record_id, kind)
        # REPLACE would open a statement journal, and closing that takes time in proportion to all that the
        # request has changed so far.
        if old:
            self.db.execute("DELETE FROM records WHERE num = ?", (old[0],))
        num = self.db.execute(
            "INSERT OR FAIL INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (old and old[0], *columns, indented_json(record)),
        ).lastrowid
        assert num is not None
        if old:
            self._count(kind, old[1], -1)
            if not KINDS[kind].partition(record):
                self.corpus.remove(num)
            attributes.remove(self.db, record_id)
        self._count(kind, status, 1)
        self._index_text(num, record_id, KINDS[kind], record)
        self.db.execute("REPLACE INTO revisions VALUES (?, ?, ?)", (record_id, record["revision"], imported))
        self._mark_file_stale(KINDS[kind], record)

    def _forget(self, record_id: str) -> None:
        query = "SELECT num, kind, status, body FROM records WHERE id = ?"
        for num, kind, status, body in self.db.execute(query, (record_id,)).fetchall():
            self.db.execute("DELETE FROM records WHERE num = ?", (num,))
            self._count(kind, status, -1)
            self.corpus.remove(num)
            self._mark_file_stale(KINDS[kind], json.loads(body))
        attributes.remove(self.db, record_id)
        self.db.execute("DELETE FROM revisions WHERE id = ?", (record_id,))
        self.db.execute("REPLACE INTO tombstones VALUES (?)", (record_id,))

    def _count(self, kind: str, status: str, change: int) -> None:
        self.db.execute(
            "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
            (kind, status, change),
        )

    def _index_text(self, num: int, record_id: str, kind: RecordKind, record: Json) -> None:
        if partition := kind.partition(record):
            self.corpus.add(num, record_id, partition, kind.indexed_text(record))
        if kind.name in MEMORY_CLASSES:
            attributes.put(self.db, record_id, record)

    def _mark_file_stale(self, kind: RecordKind, record: Json) -> None:
        if kind.v1_path:
            self.db.execute(
                "INSERT INTO v1_files (path, state) VALUES (?, 'stale') "
                "ON CONFLICT DO UPDATE SET state = 'stale'",
                (kind.v1_path.format_map(record),),
            )


def _line_row(stream: StreamName, line: Line) -> tuple[object, ...]:
    # A request is looked up for its receipt, which is on its last line. An import has hundreds before that.
    is_needed = stream != "turns" or line.body is None or "receipt" in line.body
    request = line.request_id if is_needed else None
    return stream, line.seq, line.at, line.type, line.record_id, request, line.segment, line.offset


def delete_cache(layout: Layout) -> None:
    for suffix in ("-wal", "-shm", ""):
        remove_file(layout.index + suffix)


def _columns(name: str, record: Json) -> tuple[str, str, str, str | None, str, str]:
    kind = KINDS[name]
    status = "absorbed" if record.get("absorbedBySnapshotId") else record.get("status", "")
    owner = kind.owner_key and record[kind.owner_key]
    return record[kind.id_key], name, status, owner, record[kind.time_key], record["revision"]
