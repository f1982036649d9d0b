"""Merge the other histories of this store: the conflict copies of its journal's segments.

A sync tool leaves one when two machines wrote between syncs, and the backup makes one when an older copy of
the project was put back. Its lines go through the merge rule, as an import's do, so both sides' writes are
kept and whatever either side forgot is erased. A copy is deleted only once it is merged, and merging twice is
harmless, so a crash loses nothing.
"""

import logging
import os

from ctx_runtime.base.system import read_file, remove_file
from ctx_runtime.model.events import STREAMS, StreamName
from ctx_runtime.store.journal.backup import Backup
from ctx_runtime.store.journal.salvage import pieces_of
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.store.quarantine import quarantine_bytes
from ctx_runtime.store.store import Store
from ctx_runtime.store.transfer import entries_in, import_entries
from ctx_runtime.workspace.layout import Layout

log = logging.getLogger(__name__)


def has_other_history(layout: Layout) -> bool:
    """Whether a writer has something to merge, so that the files as they are would give a wrong answer."""
    if not layout.migrated:
        return False
    backup = Backup(layout, Stream(layout.journal, "records"))
    streams = (backup.copy, *(Stream(layout.journal, name) for name in STREAMS))
    return any(stream.conflict_copies() for stream in streams) or backup.may_be_ahead()


def merge_histories(store: Store) -> None:
    """With nothing to merge it lists a few folders."""
    for stream in () if store.damage else (*store.streams.values(), store.backup.copy):
        for path in stream.conflict_copies():
            # The backup is not synced, so a broken line in it is no sign of a lost write.
            _merge(store, stream.name, path, keep_broken=stream is not store.backup.copy)


def _merge(store: Store, name: StreamName, path: str, *, keep_broken: bool) -> None:
    from ctx_runtime.api.table import all_operations
    from ctx_runtime.erasure.eraser import follow_tombstones

    # Each feature tells the eraser of its copies as it loads.
    all_operations()
    pieces = pieces_of(read_file(path) or b"")
    entries = (entry for _, line in pieces if line for entry in entries_in(name, line))
    done = import_entries(store, entries, "backup", follow_tombstones)
    unusable = {issue.partition(": ")[0] for issue in done.issues}
    if left := [raw for raw, line in pieces if (line.record_id in unusable if line else keep_broken)]:
        reason = "; ".join(("these lines of a conflict copy could not be merged", *done.issues[:3]))
        quarantine_bytes(store.layout, f"journal/{name}/{os.path.basename(path)}", b"".join(left), reason)
    log.warning("merged %d changes from %s", done.imported, path)
    remove_file(path)
