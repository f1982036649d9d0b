"""Writing a team's folder. A file is written when its record changes, and so a checkout is left as it is."""

import os
from collections.abc import Collection, Iterable

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import file_stamp, make_folder, remove_file, replace_file
from ctx_runtime.mirror.folder import Seen, holders_on_disk, last_seen, note_seen, resolved
from ctx_runtime.model.library import Handoff
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.store import Store
from ctx_runtime.team import files, handoff, sync_state
from ctx_runtime.team.connection import Team, connection_or_none
from ctx_runtime.team.outgoing import OutgoingChange, pending
from ctx_runtime.team.sync_state import Copy
from ctx_runtime.text.encoding import read_saved


def write_changes(
    index: Index, team: Team, folder: str, changes: Iterable[OutgoingChange], most: int
) -> list[OutgoingChange]:
    """Returns those that changed a file, which are no more than `most`."""
    seen, done = last_seen(index.db, "team_files"), list[OutgoingChange]()
    holders = {row.id: row for row in seen.values() if row.id}
    for change in changes:
        name = files.file_name(change.id, change.record)
        row = holders.get(change.id) or seen.get(name) or Seen(name)
        path = os.path.join(folder, row.name)
        # A file that is broken, or was saved since it was read, holds something that the store does not.
        if row.fault or row.id not in (None, change.id) or file_stamp(path) != row.stamp:
            continue
        if _write(index, team, folder, row, change):
            done.append(change)
        row.id, row.stamp, seen[row.name] = change.id, file_stamp(path), row
        if len(done) == most:
            break
    note_seen(index.db, seen, "team_files")
    return done


def leave_tombstones(store: Store, forgotten: Collection[str]) -> None:
    """In place of the files of forgotten records, even broken ones, and for those on another branch."""
    team = connection_or_none(store.project)
    if team is None or team.folder is None:
        return
    folder = resolved(store.layout.root, team.folder)
    with store.batch():
        sync_state.begin(store.index, team)
        seen = last_seen(store.index.db, "team_files")
        for name in files.all_temporaries(folder):
            remove_file(os.path.join(folder, name))
        for name, record_id in holders_on_disk(folder, files.all_stamps(folder), seen):
            if record_id and record_id in forgotten:
                _replace(folder, name, files.tombstone(record_id))
                seen[name] = Seen(name, file_stamp(os.path.join(folder, name)), record_id)
                sync_state.note_copy(store.index, record_id, Copy("forgotten"))
        note_seen(store.index.db, seen, "team_files")
        rest = [change for change in pending(store.index, team) if change.action == "forget"]
        write_changes(store.index, team, folder, rest, len(rest))


def _write(index: Index, team: Team, folder: str, row: Seen, change: OutgoingChange) -> bool:
    record = change.record
    if record is None:
        sync_state.note_copy(index, change.id, Copy("forgotten"))
        return _replace(folder, row.name, files.tombstone(change.id))
    if row.revision != record.revision:
        row.revision, row.base = record.revision, None
    if change.action == "withdraw":
        sync_state.note_copy(index, change.id, Copy("withdrawn", change.base))
        remove_file(os.path.join(folder, row.name))
        return True
    sync_state.note_copy(index, change.id, Copy("live", record.revision, record.revision))
    if isinstance(record, Handoff):
        sync_state.note_parts(index, handoff.forgettable_parts(record))
    return _replace(folder, row.name, files.render(record, team))


def _replace(folder: str, name: str, text: str) -> bool:
    path = os.path.join(folder, name)
    if os.path.islink(parent := os.path.dirname(path)):
        raise InvalidRequest(f"{parent} is a link, which could lead anywhere; make it a folder")
    if os.path.isfile(path) and read_saved(path) == text:
        return False
    make_folder(parent)
    replace_file(path, [text.encode(errors="replace")], durable=False)
    return True
