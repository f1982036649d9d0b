"""Keeping the mirror and the store level: first the files that changed go in, then the records come out.

A file is written when its record changes, and at no other time. One that a checkout removed or took back is
left so, since putting it right would dirty the worktree and stand in the way of the next checkout.
"""

import logging
import os
from collections.abc import Iterator

from attrs import define, field

from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.settings import MIRROR
from ctx_runtime.base.system import file_stamp, make_folder, remove_file, replace_file
from ctx_runtime.memory.save import holds_a_secret
from ctx_runtime.mirror import memory_file
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import mirror_folder, name_for, stamps
from ctx_runtime.model.events import Event
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.store.index.failures import STORAGE_FAILURES
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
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
    return folder, store.meta(LAST_CHANGE), stamps(folder)


def sync_or_log(store: Store) -> None:
    """For a writer with other work to do, which trouble with the mirror must not stop."""
    try:
        sync(store)
    except (CtxError, *STORAGE_FAILURES) as error:
        log.warning("the mirror stays behind for now: %s", error)


def sync(store: Store, *, restore: bool = False) -> Moved:
    """With `restore`, files that are missing or hold an old revision are written too."""
    moved = Moved()
    if not store.index.settings[MIRROR]:
        return moved
    folder = mirror_folder(store.index)
    store.write(_import_edits(store, folder, moved))
    # Only now that the edits are in the journal may their files be replaced.
    with store.transaction() as index:
        seen = last_seen(index, "mirror")
        _write_out(index, folder, seen, moved, restore)
        note_seen(index, "mirror", seen)
    return moved


def _import_edits(store: Store, folder: str, moved: Moved) -> Iterator[Event]:
    index = store.index
    seen = last_seen(index, "mirror") if index.meta(_FOLDER) == folder else {}
    changes = ChangedFiles(folder, stamps(folder), seen)
    for row in changes.rows:
        with changes.reading(row, _FILE_LIMIT) as read:
            incoming = read_memory(index, read(), row, changes.holders)
            events = merge(index, incoming, "markdown")
        if row.fault:
            continue
        changes.claim(row, incoming.key)
        if events:
            yield from events
            moved.taken_in.append(row.name)
        if row.base is not None or events or row.revision is None:
            # What it holds is in the store. It is written again if that is not just as we would write it.
            row.revision = incoming.revision if row.base is None and not events else _JUST_READ
        if not index.knows_revision(incoming):
            row.base = None
    note_seen(index, "mirror", seen)
    index.set_meta(_FOLDER, folder)


def _write_out(index: Reader, folder: str, seen: dict[str, TrackedFile], moved: Moved, restore: bool) -> None:
    holders = {row.id: row for row in seen.values() if row.id}
    for memory_id, revision in index.revisions(MEMORY_CLASSES):
        row = holders.get(memory_id) or seen.setdefault(name := name_for(memory_id), TrackedFile(name))
        if row.fault or row.id not in (None, memory_id) or (row.revision == revision and not restore):
            continue
        memory, path = index.unfiltered_memory(memory_id), os.path.join(folder, row.name)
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
