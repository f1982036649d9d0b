"""Keeping the mirror and the store level: first the files that changed go in, then the records come out.

A file is written when its record changes, and at no other time. One that a checkout removed or took back is
left so, since putting it right would dirty the worktree and stand in the way of the next checkout.
"""

import logging
import os
import sqlite3

from attrs import define, field

from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.settings import MIRROR
from ctx_runtime.base.system import file_stamp, make_folder, remove_file, replace_file
from ctx_runtime.memory.save import holds_a_secret
from ctx_runtime.mirror import memory_file
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import Seen, last_seen, mirror_folder, name_for, note_seen, stamps
from ctx_runtime.store.batch import Batch
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import LAST_CHANGE
from ctx_runtime.store.merge import merge
from ctx_runtime.store.store import Store
from ctx_runtime.text.encoding import read_saved

log = logging.getLogger(__name__)

_FILE_LIMIT = 16 * memory_file.TEXT_LIMIT
_FOLDER = "mirror-folder"
# In place of a revision, between reading a file and writing it in our own form.
_JUST_READ = ""


@define
class Moved:
    taken_in: list[str] = field(factory=list)
    written: list[str] = field(factory=list)


def signature(store: Reader) -> object:
    """It changes whenever there may be something to do, and is None while the mirror is off."""
    if not store.settings[MIRROR]:
        return None
    folder = mirror_folder(store)
    return folder, store.noted(LAST_CHANGE), stamps(folder)


def sync_or_log(store: Store) -> None:
    """For a writer with other work to do, which trouble with the mirror must not stop."""
    try:
        sync(store)
    except (CtxError, OSError, sqlite3.Error) as error:
        log.warning("the mirror stays behind for now: %s", error)


def sync(store: Store, *, restore: bool = False) -> Moved:
    """With `restore`, files that are missing or hold an old revision are written too."""
    moved = Moved()
    if not store.index.settings[MIRROR]:
        return moved
    folder = mirror_folder(store.index)
    with store.batch() as batch:
        seen = last_seen(store.index.db) if store.index.noted(_FOLDER) == folder else {}
        _take_in(store.index, batch, folder, seen, moved)
        note_seen(store.index.db, seen)
        store.index.note(_FOLDER, folder)
    # Only now that the edits are in the journal may their files be replaced.
    with store.batch():
        _write_out(store.index, folder, seen, moved, restore)
        note_seen(store.index.db, seen)
    return moved


def _take_in(index: Reader, batch: Batch, folder: str, seen: dict[str, Seen], moved: Moved) -> None:
    changes = ChangedFiles(folder, stamps(folder), seen)
    for row in changes.rows:
        with changes.reading(row, _FILE_LIMIT) as read:
            incoming = read_memory(index, read(), row, changes.holders)
            events = merge(index, incoming, "markdown")
        if row.fault:
            continue
        changes.claim(row, incoming.key)
        if events:
            batch.add(events)
            moved.taken_in.append(row.name)
        if row.base is not None or events or row.revision is None:
            # What it holds is in the store. It is written again if that is not just as we would write it.
            row.revision = incoming.revision if row.base is None and not events else _JUST_READ
        if not index.knows_revision(incoming):
            row.base = None


def _write_out(index: Reader, folder: str, seen: dict[str, Seen], moved: Moved, restore: bool) -> None:
    holders = {row.id: row for row in seen.values() if row.id}
    query = "SELECT id, revision FROM records WHERE kind IN ('knowledge', 'deadend')"
    for memory_id, revision in index.db.execute(query).fetchall():
        row = holders.get(memory_id) or seen.setdefault(name := name_for(memory_id), Seen(name))
        if row.fault or row.id not in (None, memory_id) or (row.revision == revision and not restore):
            continue
        memory, path = index.memory(memory_id), os.path.join(folder, row.name)
        # Someone may have saved it since it was read, and the next round takes that in.
        if memory is None or file_stamp(path) != row.stamp:
            continue
        # Accepting it will make no new revision, so its file would go on calling it a candidate.
        if memory.is_held and memory.status == "candidate":
            continue
        if not memory.may_go("team") or holds_a_secret(memory):
            remove_file(path)
        elif (text := memory_file.render(memory)) != (row.stamp and read_saved(path)):
            make_folder(folder)
            replace_file(path, [text.encode(errors="replace")], durable=False)
            moved.written.append(row.name)
        if row.revision not in (_JUST_READ, revision):
            row.base = None
        row.id, row.revision, row.stamp = memory_id, revision, file_stamp(path)
