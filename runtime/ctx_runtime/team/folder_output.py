"""Writing a team's folder. A file is written when its record changes, and so a checkout is left as it is."""

import os
from collections.abc import Iterable

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import file_stamp, make_folder, remove_file, replace_file
from ctx_runtime.model.library import Handoff
from ctx_runtime.store.index.team_copies import TeamCopy, note_copy, note_parts
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.index.writer import Index
from ctx_runtime.team import files, handoff
from ctx_runtime.team.connection import Team
from ctx_runtime.team.outgoing import OutgoingChange
from ctx_runtime.text.encoding import read_saved


def write_changes(
    index: Index, team: Team, folder: str, changes: Iterable[OutgoingChange], most: int
) -> list[OutgoingChange]:
    """Returns those that changed a file, which are no more than `most`."""
    seen, done = last_seen(index, "team"), list[OutgoingChange]()
    holders = {row.id: row for row in seen.values() if row.id}
    for change in changes:
        name = files.file_name(change.id, change.record)
        row = holders.get(change.id) or seen.get(name) or TrackedFile(name)
        path = os.path.join(folder, row.name)
        # A file that is broken, or was saved since it was read, holds something that the store does not.
        if row.fault or row.id not in (None, change.id) or file_stamp(path) != row.stamp:
            continue
        if _write(index, team, folder, row, change):
            done.append(change)
        row.id, row.stamp, seen[row.name] = change.id, file_stamp(path), row
        if len(done) == most:
            break
    note_seen(index, "team", seen)
    return done


def _write(index: Index, team: Team, folder: str, row: TrackedFile, change: OutgoingChange) -> bool:
    record = change.record
    if record is None:
        note_copy(index, change.id, TeamCopy("forgotten"))
        return replace_text(folder, row.name, files.tombstone(change.id))
    if row.revision != record.revision:
        row.revision, row.base = record.revision, None
    if change.action == "withdraw":
        note_copy(index, change.id, TeamCopy("withdrawn", change.base))
        remove_file(os.path.join(folder, row.name))
        return True
    note_copy(index, change.id, TeamCopy("live", record.revision, record.revision))
    if isinstance(record, Handoff):
        note_parts(index, handoff.forgettable_parts(record))
    return replace_text(folder, row.name, files.render(record, team))


def replace_text(folder: str, name: str, text: str) -> bool:
    path = os.path.join(folder, name)
    if os.path.islink(parent := os.path.dirname(path)):
        raise InvalidRequest(f"{parent} is a link, which could lead anywhere; make it a folder")
    if os.path.isfile(path) and read_saved(path) == text:
        return False
    make_folder(parent)
    replace_file(path, [text.encode(errors="replace")], durable=False)
    return True
