"""The SQLite index: the journal's events, applied. Nothing here is true unless the journal says so."""

import json
import os
import sqlite3
from collections.abc import Iterable
from itertools import islice
from typing import Self

from ctx_runtime.base.system import make_private_folder, open_private, remove_file
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.events import TOMBSTONE, Event, StreamName
from ctx_runtime.model.identity import compact_json, indented_json
from ctx_runtime.store.index import attributes, partitions, turn_tables
from ctx_runtime.store.index.corpus import ScannedCorpus, StoredCorpus
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.lines import Line
from ctx_runtime.store.journal.stream import START, Position
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1 import file_format
from ctx_runtime.text.terms import TERMS_VERSION
from ctx_runtime.workspace.layout import Layout

# An index of any other version is rebuilt from the journal.
_VERSION = 8 * 1000 + TERMS_VERSION

# A record that a team gave, and that waits to be accepted.
HELD = "status = 'candidate' AND json_extract(CAST(body AS TEXT), '$.fromTeam.held')"

_SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
    num INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL, owner TEXT,
    at TEXT NOT NULL, revision TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (id, kind)
);
CREATE INDEX records_in_order ON records (kind);
CREATE INDEX records_by_status ON records (kind, status, at);
CREATE INDEX records_by_owner ON records (kind, owner, at) WHERE owner IS NOT NULL;
CREATE TABLE counts (kind TEXT, status TEXT, n INTEGER NOT NULL, PRIMARY KEY (kind, status)) WITHOUT ROWID;
CREATE TABLE revisions (id TEXT, revision TEXT, imported INTEGER, PRIMARY KEY (id, revision)) WITHOUT ROWID;
CREATE TABLE tombstones (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE lines (
    stream TEXT, seq INTEGER, at TEXT NOT NULL, type TEXT NOT NULL, record TEXT NOT NULL, request TEXT,
    segment INTEGER NOT NULL, offset INTEGER NOT NULL, PRIMARY KEY (stream, seq)
) WITHOUT ROWID;
CREATE INDEX lines_by_record ON lines (record);
CREATE INDEX lines_by_request ON lines (request) WHERE request IS NOT NULL;
CREATE TABLE activity (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, type TEXT NOT NULL, subject TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX activity_by_subject ON activity (type, subject);
CREATE TABLE v1_files (
    path TEXT PRIMARY KEY, state TEXT NOT NULL, digest TEXT, stamp TEXT, envelope BLOB
) WITHOUT ROWID;
CREATE INDEX v1_files_by_state ON v1_files (state);
CREATE TABLE team_copies (id TEXT PRIMARY KEY, state TEXT NOT NULL, revision TEXT, level TEXT) WITHOUT ROWID;
CREATE INDEX team_copies_unreadable ON team_copies (state) WHERE state = 'unreadable';
CREATE INDEX records_held ON records (num, kind) WHERE {HELD};
"""

# For each kind: the keys that hold its id, its owner's id and the time by which it is listed.
_COLUMNS = {
    "context": ("id", None, "updatedAt"),
    "snapshot": ("snapshotId", "contextId", "createdAt"),
    "note": ("noteId", "contextId", "createdAt"),
    # Knowledge is owned by its kind, so that the pins are found without reading the rest.
    "knowledge": ("knowledgeId", "kind", "createdAt"),
    "deadend": ("deadendId", None, "createdAt"),
    "use": ("useId", "memoryId", "createdAt"),
    "focus": ("focusId", "contextId", "updatedAt"),
    "source": ("sourceId", None, "updatedAt"),
    "document": ("documentId", "sourceId", "updatedAt"),
    "passage": ("passageId", "documentId", "updatedAt"),
    "skill": ("skillId", None, "updatedAt"),
    "handoff": ("handoffId", "contextId", "updatedAt"),
}
_SEARCHED = {
    "knowledge": ("statement", "supportingEvidence"),
    "deadend": ("attempt", "reason", "observedEvidence"),
}

# The sequence number of the last event that changed a Context, a Note or a Memory.
LAST_CHANGE = "last-change"
_ROWS_AT_ONCE = 100


class Index(Reader):
    @classmethod
    def on_disk(cls, project: Project) -> Self:
        """Open the cache for writing; one that is unreadable or of another version is begun anew."""
        layout = project.layout
        make_private_folder(layout.cache)
        os.close(open_private(layout.index, os.O_CREAT | os.O_WRONLY))
        db = _connect(layout.index)
        try:
            version = db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.DatabaseError:
            version = None
        if version != _VERSION:
            db.close()
            delete_cache(layout)
            os.close(open_private(layout.index, os.O_CREAT | os.O_WRONLY))
            db = _connect(layout.index)
            db.executescript(
                f"PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} {turn_tables.SCHEMA} {attributes.SCHEMA}"
            )
            StoredCorpus.create(db)
            db.execute(f"PRAGMA user_version = {_VERSION}")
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
        db = _connect(":memory:")
        db.executescript(
            f"PRAGMA temp_store = MEMORY; {_SCHEMA} {turn_tables.SCHEMA} {attributes.SCHEMA} BEGIN;"
        )
        return cls(project, db, ScannedCorpus())

    def apply(self, event: Event, seq: int, at: str) -> None:
        if event.stream == "activity":
            if event.type == TOMBSTONE:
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
            self.note(LAST_CHANGE, seq)

    def replay(self, stream: StreamName, batch: list[Line]) -> None:
        for line in batch:
            if line.body is not None:
                self.apply(Event(stream, line.type, line.record_id, line.body), line.seq, line.at)
        self.advance(stream, batch)

    def advance(self, stream: StreamName, batch: list[Line]) -> None:
        """Note where the lines of an applied batch are."""
        self.db.executemany(
            "INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    stream,
                    line.seq,
                    line.at,
                    line.type,
                    line.record_id,
                    line.request_id,
                    line.segment,
                    line.offset,
                )
                for line in batch
                if stream != "activity" or line.request_id
            ),
        )
        self.note(f"position:{stream}", to_json(Position.after(batch[-1])))

    def retire(self, stream: StreamName, up_to_seq: int) -> None:
        """Let go of what the lines up to this one held, as if the journal had begun after it."""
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

    def load(self, kind: str, items: Iterable[tuple[Json, bytes]]) -> None:
        """Fill the index in bulk with records that it does not hold, from files that we wrote."""
        first = self.db.execute("SELECT coalesce(max(num), 0) + 1 FROM records").fetchone()[0]
        numbered = enumerate(items, first)
        # Many rows to a statement go in a third quicker than one each.
        while some := list(islice(numbered, _ROWS_AT_ONCE)):
            values: list[object] = []
            for num, (record, body) in some:
                columns = _columns(kind, record)
                values += (num, *columns, body)
                self._shelve(num, columns[0], kind, record)
            rows = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(some))
            self.db.execute(f"INSERT INTO records VALUES {rows}", values)
        self.db.execute(
            "REPLACE INTO counts SELECT kind, status, count(*) FROM records WHERE kind = ? GROUP BY status",
            (kind,),
        )

    def note(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, compact_json(value).decode()))

    def _put(self, kind: str, record: Json, *, imported: bool) -> None:
        record_id, _, status, *_ = columns = _columns(kind, record)
        old = self.db.execute(
            "SELECT num, status FROM records WHERE id = ? AND kind = ?", (record_id, kind)
        ).fetchone()
        num = self.db.execute(
            "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (old and old[0], *columns, indented_json(record)),
        ).lastrowid
        assert num is not None
        if old:
            self._count(kind, old[1], -1)
            attributes.remove(self.db, record_id)
        self._count(kind, status, 1)
        self._shelve(num, record_id, kind, record)
        self.db.execute("REPLACE INTO revisions VALUES (?, ?, ?)", (record_id, record["revision"], imported))
        if file_format.has_file(kind):
            self.mark_stale(file_format.file_of(kind, record))

    def _forget(self, record_id: str) -> None:
        query = "SELECT num, kind, status, body FROM records WHERE id = ?"
        for num, kind, status, body in self.db.execute(query, (record_id,)).fetchall():
            self.db.execute("DELETE FROM records WHERE num = ?", (num,))
            self._count(kind, status, -1)
            self.corpus.remove(num)
            if file_format.has_file(kind):
                self.mark_stale(file_format.file_of(kind, json.loads(body)))
        attributes.remove(self.db, record_id)
        self.db.execute("DELETE FROM revisions WHERE id = ?", (record_id,))
        self.db.execute("REPLACE INTO tombstones VALUES (?)", (record_id,))

    def mark_stale(self, path: str) -> None:
        self.db.execute(
            "INSERT INTO v1_files (path, state) VALUES (?, 'stale') "
            "ON CONFLICT DO UPDATE SET state = 'stale'",
            (path,),
        )

    def _count(self, kind: str, status: str, change: int) -> None:
        self.db.execute(
            "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
            (kind, status, change),
        )

    def _shelve(self, num: int, record_id: str, kind: str, record: Json) -> None:
        if kind in _SEARCHED:
            *texts, evidence = (record[key] for key in _SEARCHED[kind])
            shelf = "memory" if record["status"] == "verified" else "unverified"
            self.corpus.add(
                num, record_id, shelf, "\n".join(texts + attributes.also_searched(record) + evidence)
            )
            attributes.put(self.db, record_id, record)
        elif kind in partitions.SHELVED_KINDS:
            if place := partitions.shelved(kind, record):
                self.corpus.add(num, record_id, *place)
            else:
                self.corpus.remove(num)


def open_reader(project: Project) -> Reader:
    """A connection of its own to the cache that the writer keeps."""
    db = _connect(project.layout.index)
    db.execute("PRAGMA query_only = ON")
    return Reader(project, db, StoredCorpus(db))


def open_at_rest(project: Project) -> Reader | None:
    """The cache as a stopped writer left it, with no activity or turns in sight. It makes no file."""
    path = project.layout.index
    if os.path.exists(f"{path}-wal") or not os.path.exists(path):
        return None
    escaped = os.fsencode(path.replace(os.sep, "/")).hex(" ").replace(" ", "%")
    db = sqlite3.connect(f"file:%{escaped}?immutable=1", uri=True, isolation_level=None)
    try:
        if db.execute("PRAGMA user_version").fetchone()[0] == _VERSION:
            db.execute("PRAGMA temp_store = MEMORY")
            for table in ("activity", "turns", "sessions"):
                db.execute(f"CREATE TEMP TABLE {table} AS SELECT * FROM main.{table} WHERE false")
            return Reader(project, db, StoredCorpus(db))
    except sqlite3.Error:
        pass
    db.close()
    return None


def position(store: Reader, stream: StreamName) -> Position:
    """How much of the stream the index has seen."""
    noted = store.noted(f"position:{stream}")
    return from_json(noted, Position) if noted else START


def delete_cache(layout: Layout) -> None:
    for suffix in ("-wal", "-shm", ""):
        remove_file(layout.index + suffix)


def _connect(path: str) -> sqlite3.Connection:
    # One thread at a time uses a connection, but not always the same one.
    return sqlite3.connect(path, isolation_level=None, check_same_thread=False)


def _columns(kind: str, record: Json) -> tuple[str, str, str, str | None, str, str]:
    id_key, owner_key, time_key = _COLUMNS[kind]
    status = "absorbed" if record.get("absorbedBySnapshotId") else record.get("status", "")
    return record[id_key], kind, status, owner_key and record[owner_key], record[time_key], record["revision"]
