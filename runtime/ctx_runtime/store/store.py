"""The writer's side of a store. Whoever holds the lock has exactly one, used by one thread at a time."""

import glob
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from ctx_runtime.errors import CtxError, StoreDamaged, Unavailable
from ctx_runtime.model.events import STREAMS, TOMBSTONE, Event, StreamName
from ctx_runtime.store import recovery, v1_output
from ctx_runtime.store.aside import set_aside
from ctx_runtime.store.batch import Batch
from ctx_runtime.store.founding import adopt, read_identity
from ctx_runtime.store.index import Index, delete_cache, position
from ctx_runtime.store.journal import Position, Stream
from ctx_runtime.store.layout import Layout
from ctx_runtime.store.lines import Line, event_id
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1_intake import Fault, read_manifest, take_in
from ctx_runtime.system import file_stamp, remove_file

log = logging.getLogger(__name__)

_EVENTS_PER_BATCH = 2000
# Set while the index holds records that the journal does not, so that it is never built upon.
_PROVISIONAL = "provisional"


class LockLost(Unavailable):
    def __init__(self, layout: Layout) -> None:
        super().__init__(f"{layout.folder} was moved or deleted while it was open; run the command again")


class Store:
    def __init__(self, layout: Layout, lock: WriterLock) -> None:
        """Open the store, migrating it first if need be. A damaged journal opens for reading only."""
        layout.require()
        read_manifest(layout)
        self.migrated_now = read_identity(layout) is None
        if self.migrated_now:
            delete_cache(layout)
            adopt(layout)
        self.layout = layout
        self.lock = lock
        self.project = Project(layout)
        self.streams = {name: Stream(layout, name) for name in STREAMS}
        # Why writes are refused, while they are.
        self.damage: StoreDamaged | None = None
        # The ids of the events by which a migration at this opening took the records in.
        self.migration_events: list[str] = []
        # Rises with each rebuild. A reader opened before one has the old file, and must open again.
        self.generation = 0
        self._uncut: dict[StreamName, Position] = {}
        for folder in ("", "contexts/*/", "journal/*/"):
            for stray in glob.glob(f"{folder}*.json*.{'[0-9a-f]' * 8}.tmp", root_dir=layout.folder):
                remove_file(layout.path(stray))
        self._open_index()
        try:
            self.recover()
        except BaseException:
            self.index.db.close()
            raise

    def close(self) -> None:
        try:
            if self.lock.intact:
                self.write_v1_files()
        except (CtxError, OSError, sqlite3.Error) as error:
            log.warning("the v1 files stay behind the journal for now: %s", error)
        finally:
            self.index.db.close()

    def recover(self) -> None:
        """Catch up with the journal and the v1 files; from nothing, if the cache cannot be trusted."""
        try:
            if self._cache_is_ours() and not self.index.noted(_PROVISIONAL):
                self._catch_up()
                return
        except (recovery.Diverged, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.DatabaseError) and not is_corruption(error):
                raise
            log.warning("rebuilding the index: %r", error)
        self.rebuild()

    def rebuild(self) -> None:
        self._require_lock()
        self.index.db.close()
        delete_cache(self.layout)
        self._open_index()
        self.generation += 1
        self._catch_up()

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """What is added is durable when the block ends. If anything raises, none of it happened."""
        self._require_writable()
        batch = Batch(self.index, self.streams)
        with self._transaction():
            yield batch
            self.commit(batch)

    def commit(self, batch: Batch) -> None:
        """Make what a batch holds so far durable, and go on with it. Bulk loads do this as they go."""
        self._require_lock()
        self._uncut = {name: position(self.index, name) for name in batch.streams()}
        try:
            for name, end in batch.append().items():
                recovery.note_stamps(self.index, self.streams[name], end.segment)
            self.index.db.execute("COMMIT")
        except BaseException:
            # The caller is about to hear "refused", so no later replay may find these lines.
            self._cut_refused()
            raise
        self._uncut = {}
        self.index.db.execute("BEGIN")

    def add_in_bulk(self, batch: Batch, event: Event) -> None:
        batch.add([event])
        if len(batch) >= _EVENTS_PER_BATCH:
            self.commit(batch)

    def take_in_v1_files(self) -> None:
        if self.damage is None:
            with self.batch() as batch:
                take_in(self.index, lambda event: self._import(batch, event), self._set_aside)

    def write_v1_files(self) -> bool:
        """Bring the v1 files level with the journal. False if the other tool is busy with them."""
        if self.damage is None and v1_output.is_behind(self.index):
            self.take_in_v1_files()
            try:
                v1_output.write_behind(self.index)
            except v1_output.Busy:
                return False
        return True

    def last_line_of(self, request_id: str) -> Line | None:
        """The last line that a request wrote, if it has been applied."""
        row = self.index.db.execute(
            "SELECT stream, segment, offset FROM lines WHERE request = ? "
            "ORDER BY stream = 'activity', seq DESC",
            (request_id,),
        ).fetchone()
        return self.streams[row[0]].line_at(row[1], row[2]) if row else None

    def erase(self, record_id: str) -> None:
        """Write a record's tombstone, and then take its text out of every line of the journal."""
        stream = self.streams["records"]
        rows = self.index.db.execute(
            "SELECT seq, segment, offset FROM lines WHERE record = ? AND +stream = 'records' AND type != ?",
            (record_id, TOMBSTONE),
        ).fetchall()
        with self.batch() as batch:
            batch.add([Event("records", TOMBSTONE, record_id, {"erased": [row[0] for row in rows]})])
        for segment in {row[1] for row in rows}:
            stream.erase(segment, {row[2] for row in rows if row[1] == segment})
        recovery.note_stamps(self.index, stream)

    def _open_index(self) -> None:
        self.index = Index.on_disk(self.project)
        self._cache_file = _inode(self.layout.index)

    def _cache_is_ours(self) -> bool:
        return _inode(self.layout.index) == self._cache_file

    def _catch_up(self) -> None:
        self.damage = None
        with self._transaction():
            for stream in self.streams.values():
                try:
                    recovery.catch_up(self.index, stream)
                except StoreDamaged as damage:
                    log.error("%s", damage)
                    self.damage = self.damage or damage
            if self.damage:
                # Reads go on: the v1 files supply what the journal no longer can.
                take_in(self.index, self._apply_provisionally, lambda _: None)
        self.take_in_v1_files()

    def _apply_provisionally(self, event: Event) -> None:
        self.index.note(_PROVISIONAL, True)
        self.index.apply(event, 0, "")

    def _import(self, batch: Batch, event: Event) -> None:
        if self.migrated_now:
            self.migration_events.append(event_id(event.stream, batch.next_seq(event.stream)))
        self.add_in_bulk(batch, event)

    def _set_aside(self, fault: Fault) -> None:
        log.warning("set aside %s", fault)
        set_aside(self.layout, fault.path, fault.data, "; ".join(fault.reasons))

    def _require_lock(self) -> None:
        if not self.lock.intact:
            raise LockLost(self.layout)

    def _require_writable(self) -> None:
        self._require_lock()
        self._cut_refused()
        sound = self.damage is None and self._cache_is_ours()
        if not sound or not all(recovery.is_untouched(self.index, s) for s in self.streams.values()):
            self.recover()
        if self.damage:
            raise StoreDamaged(str(self.damage))

    def _cut_refused(self) -> None:
        for name, end in list(self._uncut.items()):
            self.streams[name].cut(end)
            del self._uncut[name]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        db = self.index.db
        db.execute("BEGIN")
        try:
            yield
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")


def is_corruption(error: sqlite3.Error) -> bool:
    """Whether the cache itself is at fault, rather than the disk or a limit, so that a rebuild helps."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")) or (
        "no such table" in str(error)
    )


def _inode(path: str) -> str:
    return (file_stamp(path) or "").partition(":")[0]
