"""Sync the store with its Markdown mirror, in both directions.

A sync first imports the files that changed, through the merge rule, and only then writes the records that
changed. A file is never overwritten while it holds something that the journal lacks: one that is broken, or
was saved again since it was read, is left for the next sync.

Making the folder always match the store would fight Git. A file that a checkout removed or reverted would be
put back, dirty the worktree and block the next checkout. So a file is written only when its record changes or
a hand edit needs its new revision, and deleting a file deletes nothing. `restore` rewrites the rest on
request.
"""

import logging
import os
from collections.abc import Iterator

from attrs import define, field

from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.settings import MIRROR
from ctx_runtime.base.system import file_stamp, remove_file
from ctx_runtime.memory.save import holds_a_secret
from ctx_runtime.mirror import memory_file
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import mirror_folder, name_for, replace_text, stamps
from ctx_runtime.model.events import Event
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.store.index.failures import STORAGE_FAILURES
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.merge import merge
from ctx_runtime.store.store import Store

log = logging.getLogger(__name__)

_FILE_LIMIT = 16 * memory_file.TEXT_LIMIT
_FOLDER = "mirror-folder"
# In place of a revision, between reading a file and writing it in our own form.
_JUST_READ = ""


@define
class MirrorChanges:
    """The names of the files that one sync imported and wrote."""

    imported: list[str] = field(factory=list)
    written: list[str] = field(factory=list)


def signature(store: Reader) -> object:
    """A value that changes whenever a sync may have work to do. None while the mirror is off."""
    if not store.settings[MIRROR]:
        return None
    folder = mirror_folder(store)
    return folder, store.meta(LAST_CHANGE), stamps(folder)


def sync_or_log(store: Store) -> None:
    """Sync, logging any failure: trouble with the mirror must not stop a writer's other work."""
    try:
        sync(store)
    except (CtxError, *STORAGE_FAILURES) as error:
        log.warning("the mirror could not be synced: %s", error)


def sync(store: Store, *, restore: bool = False) -> MirrorChanges:
    """With `restore`, files that are missing or hold an old revision are written too."""
    result = MirrorChanges()
    if not store.index.settings[MIRROR]:
        return result
    folder = mirror_folder(store.index)
    store.write(_import_edits(store, folder, result))
    # Only now that the edits are in the journal may their files be replaced.
    with store.transaction() as index:
        tracked = last_seen(index, "mirror")
        _write_out(index, folder, tracked, result, restore)
        note_seen(index, "mirror", tracked)
    return result


def _import_edits(store: Store, folder: str, result: MirrorChanges) -> Iterator[Event]:
    index = store.index
    tracked = last_seen(index, "mirror") if index.meta(_FOLDER) == folder else {}
    changes = ChangedFiles(folder, stamps(folder), tracked)
    for row in changes.rows:
        with changes.reading(row, _FILE_LIMIT) as read:
            incoming = read_memory(index, read(), row, changes.holders)
            events = merge(index, incoming, "markdown")
        if row.fault:
            continue
        changes.claim(row, incoming.key)
        if events:
            yield from events
            result.imported.append(row.name)
        if row.base is not None or events or row.revision is None:
            # What it holds is in the store. It is written again if that is not just as we would write it.
            row.revision = incoming.revision if row.base is None and not events else _JUST_READ
        if not index.knows_revision(incoming):
            row.base = None
        changes.leave_if_guessed(row, incoming.revision)
    note_seen(index, "mirror", tracked)
    index.set_meta(_FOLDER, folder)


def _write_out(
    index: Reader, folder: str, tracked: dict[str, TrackedFile], result: MirrorChanges, restore: bool
) -> None:
    holders = {row.id: row for row in tracked.values() if row.id}
    for memory_id, revision in index.revisions(MEMORY_CLASSES):
        row = holders.get(memory_id) or tracked.setdefault(name := name_for(memory_id), TrackedFile(name))
        if row.fault or row.id not in (None, memory_id) or (row.revision == revision and not restore):
            continue
        memory, path = index.unfiltered_memory(memory_id), os.path.join(folder, row.name)
        # Someone may have saved it since it was read, and the next sync imports that.
        if memory is None or file_stamp(path) != row.stamp:
            continue
        # Accepting it will make no new revision, so its file would go on calling it a candidate.
        if memory.is_held and memory.status == "candidate":
            continue
        if not memory.may_go("team") or holds_a_secret(memory):
            remove_file(path)
            row.stamp = None
        elif stamp := replace_text(folder, row.name, memory_file.render(memory)):
            row.stamp = stamp
            result.written.append(row.name)
        if row.revision not in (_JUST_READ, revision):
            row.base = None
        row.id, row.revision = memory_id, revision
