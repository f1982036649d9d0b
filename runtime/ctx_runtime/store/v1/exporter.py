"""Write the v1 files from the index, so that the fallback and the TypeScript tool can read them.

They are written some time after the journal, since each list is one file that is rewritten whole.

Someone else may have edited a file since it was last imported, and writing over it would lose that edit. So
each is written under the TypeScript tool's own lock, where it has one, and only if its stamp is the one last
seen; otherwise Busy is raised. The manifest is written last. It records the journal position and a hash of
all the files, by which the fallback knows that they are complete and untouched.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import file_stamp, make_folder, read_file, remove_file, replace_file
from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.identity import compact_json, indented_json, sha256
from ctx_runtime.model.kinds import CONTEXT, KINDS
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.quarantine import quarantine_bytes
from ctx_runtime.store.v1 import file_format
from ctx_runtime.store.v1.importer import envelope_of, read_manifest
from ctx_runtime.workspace.layout import Layout

_LOCK_STALE_SECONDS = 60
_INDEX_JSON = "stamp:index.json"


class Busy(Exception):
    """The TypeScript tool holds its lock, or the file has just changed. Import the files and try again."""


def is_behind(index: Index) -> bool:
    return index.db.execute("SELECT 1 FROM v1_files WHERE state = 'stale'").fetchone() is not None


def write_behind(index: Index) -> None:
    """Rewrite each file that is not just as we would write it, and then the manifest. Raises Busy."""
    layout = index.project.layout
    end = position(index, "records")
    rows = index.db.execute("SELECT path, stamp FROM v1_files WHERE state IN ('stale', 'foreign')").fetchall()
    # A context.json must never name a Snapshot that is not there yet.
    for path, stamp in sorted(rows, key=lambda row: "/snaps/" not in row[0]):
        kind, _ = file_format.contents_of(path)
        with _v1_lock(layout, KINDS[kind].v1_lock):
            if file_stamp(layout.path(path)) != stamp:
                _refuse_to_overwrite(index, path)
            _write(index, path, end.seq)
    make_folder(layout.path("contexts"), below=layout.folder)
    at = clock.now()
    if any(path.startswith("contexts/") for path, _ in rows) or _index_json_is_foreign(index):
        with _v1_lock(layout, CONTEXT.v1_lock):
            keys = _keys_of(layout, "index.json") | {"journalPosition": end.seq}
            stamp = replace_file(
                layout.path("index.json"), [file_format.context_index(index.records(Context), at, keys)]
            )
        index.set_meta(_INDEX_JSON, stamp)
    read_manifest(layout)
    digests = index.db.execute("SELECT path, digest FROM v1_files")
    reflected = {"journalPosition": end.seq, "journal": to_json(end), "filesDigest": files_digest(digests)}
    keys = {"initializedAt": at} | _keys_of(layout, "manifest.json") | reflected
    replace_file(layout.manifest, [file_format.manifest(layout.root, keys)])


def files_digest(digests: Iterable[tuple[str, str]]) -> str:
    """One hash of all the files, by which the fallback knows that nobody else has touched any."""
    return sha256("".join(sorted(f"{path} {digest}\n" for path, digest in digests)).encode())


def _index_json_is_foreign(index: Index) -> bool:
    stamp = file_stamp(index.project.layout.path("index.json"))
    return stamp is None or bool(stamp != index.meta(_INDEX_JSON))


def _refuse_to_overwrite(index: Index, path: str) -> None:
    layout = index.project.layout
    if "/snaps/" not in path:
        raise Busy(path)
    # A Snapshot is checked only when its Context changes, so a retry would never import this one.
    if (data := read_file(layout.path(path))) is not None:
        held = index.db.execute("SELECT body FROM records WHERE id = ?", (file_format.contents_of(path)[1],))
        if (data.rstrip(),) not in held:
            quarantine_bytes(layout, path, data, "a Snapshot cannot be changed once it is saved")


def _write(index: Index, path: str, seq: int) -> None:
    layout = index.project.layout
    kind, record_id = file_format.contents_of(path)
    chunks: Iterable[bytes]
    if record_id is None:
        rows = index.db.execute("SELECT body FROM records WHERE kind = ? ORDER BY num", (kind,))
        chunks = file_format.list_file((body for (body,) in rows), envelope_of(index, path), seq)
    else:
        row = index.row("SELECT body FROM records WHERE id = ? AND kind = ?", record_id, kind)
        record = row and json.loads(row[0])
        if not record or file_format.file_of(kind, record) != path:
            # Forgotten, or unusable and already quarantined.
            remove_file(layout.path(path))
            index.db.execute("DELETE FROM v1_files WHERE path = ?", (path,))
            return
        chunks = [
            indented_json(record | {"projectRoot": layout.root}) if kind == "context" else row[0],
            b"\n",
        ]
    digest = hashlib.sha256()

    def hashed() -> Iterator[bytes]:
        for chunk in chunks:
            digest.update(chunk)
            yield chunk

    if "/" in path:
        make_folder(os.path.dirname(layout.path(path)), below=layout.folder)
    stamp = replace_file(layout.path(path), hashed())
    index.db.execute(
        "UPDATE v1_files SET state = 'ours', digest = ?, stamp = ? WHERE path = ?",
        (digest.hexdigest(), stamp, path),
    )


def _keys_of(layout: Layout, path: str) -> Json:
    data = read_file(layout.path(path))
    try:
        return file_format.read_object(data or b"{}")
    except (ValueError, file_format.NewerFile) as fault:
        quarantine_bytes(layout, path, data or b"", str(fault))
        return {}


@contextmanager
def _v1_lock(layout: Layout, name: str | None) -> Iterator[None]:
    if name is None:
        yield
        return
    path = layout.path(f"locks/{name}.lock")
    make_folder(os.path.dirname(path), below=layout.folder)
    if _is_abandoned(path):
        remove_file(path)
    try:
        _take_lock(path, layout.path("run/v1.lock"))
    except FileExistsError:
        raise Busy(path) from None
    try:
        yield
    finally:
        remove_file(path)


def _take_lock(path: str, draft: str) -> None:
    """Create the lock file by a hard link, so that a crash cannot leave it without its holder's name."""
    holder = compact_json({"pid": os.getpid(), "createdAt": clock.now(), "writer": "ctx-python"})
    remove_file(draft)
    try:
        with open(draft, "wb") as file:
            file.write(holder)
        try:
            os.link(draft, path)
        except FileExistsError:
            raise
        except OSError:
            # The file system has no links.
            with open(path, "xb") as file:
                file.write(holder)
    finally:
        remove_file(draft)


def _is_abandoned(path: str) -> bool:
    """Whether a lock is too old, or is ours: there is one writer, so a lock of ours was left by a crash."""
    try:
        age = abs(time.time() - os.path.getmtime(path))
        holder = json.loads(read_file(path) or b"")
        taken = clock.parse_time(holder["createdAt"]).timestamp()
        return holder.get("writer") == "ctx-python" or abs(time.time() - taken) > _LOCK_STALE_SECONDS
    except FileNotFoundError:
        return False
    except (ValueError, KeyError, TypeError, AttributeError, InvalidRequest):
        # Its holder may be between creating it and filling it.
        return age > 1


def stale_files(index: Reader) -> list[str]:
    return index.column("SELECT path FROM v1_files WHERE state = 'stale'")
