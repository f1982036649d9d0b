"""Sync with a team through a folder in Git, one file for each record.

ctx only reads and writes the folder; the user commits, pushes and pulls. A sync erases what the folder's
tombstones name, merges the files that changed, and only then writes the records that changed, so no edit is
overwritten before it is in the journal.

A checkout can remove a file or bring back an old one at any time. So a missing file deletes nothing
(forgetting leaves a tombstone file), an old revision changes nothing, and a file is rewritten only when its
record changes. Git's conflict markers are resolved only when the user asks, by merging both sides.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from attrs import frozen

from ctx_runtime.base import clock
from ctx_runtime.base.system import file_stamp, remove_file
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import replace_text, resolved
from ctx_runtime.mirror.memory_file import claimed_id
from ctx_runtime.model.events import Event
from ctx_runtime.model.library import Handoff
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.index.team_copies import TeamCopy, copy_of, note_copy, note_parts
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.store import Store
from ctx_runtime.team import files, handoff, incoming, sync_state
from ctx_runtime.team.committed_edits import as_committed
from ctx_runtime.team.connection import Team, connection
from ctx_runtime.team.outgoing import OutgoingChange, pending
from ctx_runtime.team.policy import MOST_BYTES, REASONS, Shared, as_shared, find_shared, unfit_for

# A step blocks the store's writer, so a large folder takes several.
_FILES_PER_STEP = 250
_FILE_LIMIT = 4 * MOST_BYTES
_BY_SYNC = "`ctx team sync` resolves it"


@frozen(kw_only=True)
class FolderSyncStep(sync_state.SyncCounts):
    """The result of one bounded step of a sync. The caller repeats it while `more` is set."""

    # How many files are still to be read, and whether another step has work.
    unread: int = 0
    more: bool = False


class _ParsedFile(NamedTuple):
    row: TrackedFile
    record_id: str
    # One record, both sides of a conflict, or none for a tombstone.
    versions: list[Shared]
    is_tombstone: bool = False
    # Rewrite the file even if its record does not change.
    needs_rewrite: bool = False
    # The revisions that Git says came before it, if it cannot say so itself.
    ancestors: tuple[str, ...] | None = None


def signature(store: Reader) -> object:
    """A value that changes whenever a sync may have work to do."""
    team = connection(store.project)
    if team is None or team.folder is None:
        return None
    return team, store.meta(LAST_CHANGE), files.all_stamps(resolved(store.root, team.folder))


def exchange(store: Store, team: Team, *, asked: bool = False, restore: bool = False) -> FolderSyncStep:
    """Run one step of a sync.

    Only if the user `asked` is a conflict resolved, or a forgotten record's file replaced. With `restore`,
    files that are missing or hold an old revision are written too.
    """
    folder = resolved(store.layout.root, team.folder or "")
    with store.transaction() as index:
        sync_state.begin(index, team, afresh=restore)
        tracked = last_seen(index, "team")
        changes = ChangedFiles(folder, files.all_stamps(folder), tracked)
        faulty, fresh = ([row for row in changes.rows if bool(row.fault) is f] for f in (True, False))
        rows = (*faulty, *fresh[:_FILES_PER_STEP])
        read = [file for row in rows if (file := _read(index, team, changes, row, asked))]
    tombstones = {file.record_id for file in read if file.is_tombstone}
    erased = incoming.forget(store, tombstones, (record for file in read for record in file.versions))
    changed: set[str] = set()

    def merge_files() -> Iterator[Event]:
        for file in read:
            for event in _merge_file(store.index, team, changes, file):
                changed.add(file.row.name)
                yield event
        note_seen(store.index, "team", tracked)

    store.write(merge_files())
    received = len(changed)
    if unread := len(fresh[_FILES_PER_STEP:]):
        return FolderSyncStep(received=received, erased=erased, unread=unread, more=True)
    # Only now that the edits are in the journal may their files be replaced.
    with store.transaction() as index:
        done = write_changes(index, team, folder, pending(index, team), _FILES_PER_STEP)
        sync_state.advance(index, team, synced_at=clock.now())
    actions = Counter(change.action for change in done)
    return FolderSyncStep(
        received=received,
        erased=erased,
        sent=actions["send"],
        withdrawn=actions["withdraw"],
        forgotten=actions["forget"],
        more=len(done) == _FILES_PER_STEP,
    )


def _read(
    index: Reader, team: Team, changes: ChangedFiles, row: TrackedFile, asked: bool
) -> _ParsedFile | None:
    """Parse a changed file, or both sides of its conflict. None if that fails; `row.fault` says why."""
    with changes.reading(row, _FILE_LIMIT) as read:
        text = read()
        try:
            return _parse(index, team, changes, row, text, asked)
        except ValueError:
            if not (versions := files.sides(text)):
                raise
        if not asked:
            raise ValueError(f"it has conflict markers; {_BY_SYNC}, and keeps both edits")
        both = [_parse(index, team, changes, row, version, asked) for version in versions]
        if both[0].record_id != both[1].record_id:
            raise ValueError("it has conflict markers, and its two sides are not of one record")
        records = [record for side in both for record in side.versions]
        return _ParsedFile(row, both[0].record_id, records, any(side.is_tombstone for side in both), True)
    return None


def _parse(
    index: Reader, team: Team, changes: ChangedFiles, row: TrackedFile, text: str, asked: bool
) -> _ParsedFile:
    if record_id := files.forgotten_id(text):
        return _ParsedFile(row, record_id, [], is_tombstone=True)
    if (record_id := claimed_id(text)) and index.is_forgotten(record_id):
        if not asked:
            raise ValueError(f"its record was forgotten; {_BY_SYNC}")
        return _ParsedFile(row, record_id, [], needs_rewrite=True)
    if os.path.dirname(row.name):
        record: Shared = files.parse_imported(text)
    else:
        record = read_memory(index, text, row, changes.holders)
        by_hand = (row.base is not None or not record_id) and not unfit_for(team, record)
        if by_hand and (committed := as_committed(index, changes.path_of(row), text)):
            # An edit that is not committed yet starts from this one.
            row.base = (committed.memory.parent_revision or "") if record_id else ""
            return _ParsedFile(row, committed.memory.key, [committed.memory], ancestors=committed.ancestors)
    # An edit that brings in a secret has been made private by now. It is kept, and its file is withdrawn.
    if (reason := unfit_for(team, record)) and not (reason == "private" and row.base is not None):
        raise ValueError(f"it cannot be shared: {REASONS[reason]}")
    return _ParsedFile(row, record.key, [record], needs_rewrite=row.base is not None)


def _merge_file(index: Index, team: Team, changes: ChangedFiles, file: _ParsedFile) -> Iterator[Event]:
    """Merge a file's records, and note which revision the team now holds."""
    row = file.row
    changes.claim(row, file.record_id)
    for record in file.versions:
        author = record.from_team.author if record.from_team else None
        try:
            yield from incoming.merge_from_team(index, team, as_shared(record), author, file.ancestors)
        except ValueError as fault:
            row.fault = str(fault)
            return
    ours, before = find_shared(index, file.record_id), copy_of(index, file.record_id)
    if ours is None:
        copy = TeamCopy("forgotten" if file.is_tombstone and not file.needs_rewrite else "live")
    elif before and before.state == "withdrawn" and unfit_for(team, ours):
        # A checkout or a teammate has brought the file back. It is no longer ours to remove.
        copy = before
    else:
        theirs = file.versions[-1].revision if file.versions else None
        # An old revision, as a checkout brings, calls for nothing that was not called for before.
        synced = ours.revision if theirs == ours.revision else before and before.synced
        copy = TeamCopy("live", theirs, None if file.needs_rewrite else synced)
        row.revision = ours.revision
    note_copy(index, file.record_id, copy)
    changes.leave_if_guessed(row, row.revision)
    if copy.state == "live" and (ours is None or copy.synced != ours.revision):
        sync_state.recheck(index, team, file.record_id)


def write_changes(
    index: Index, team: Team, folder: str, changes: Iterable[OutgoingChange], most: int
) -> list[OutgoingChange]:
    """Apply outgoing changes to the folder. Returns those that changed a file, at most `most`."""
    tracked, done = last_seen(index, "team"), list[OutgoingChange]()
    holders = {row.id: row for row in tracked.values() if row.id}
    for change in changes:
        name = files.file_name(change.id, change.record)
        row = holders.get(change.id) or tracked.get(name) or TrackedFile(name)
        path = os.path.join(folder, row.name)
        # A file that is broken, or was saved since it was read, holds something that the store does not.
        if row.fault or row.id not in (None, change.id) or file_stamp(path) != row.stamp:
            continue
        if _write(index, team, folder, row, change):
            done.append(change)
        row.id, tracked[row.name] = change.id, row
        if len(done) == most:
            break
    note_seen(index, "team", tracked)
    return done


def _write(index: Index, team: Team, folder: str, row: TrackedFile, change: OutgoingChange) -> bool:
    record = change.record
    if record is None:
        note_copy(index, change.id, TeamCopy("forgotten"))
        return _replace(folder, row, files.tombstone(change.id))
    if row.revision != record.revision:
        row.revision, row.base = record.revision, None
    if change.action == "withdraw":
        note_copy(index, change.id, TeamCopy("withdrawn", change.base))
        remove_file(os.path.join(folder, row.name))
        row.stamp = None
        return True
    note_copy(index, change.id, TeamCopy("live", record.revision, record.revision))
    if isinstance(record, Handoff):
        note_parts(index, handoff.forgettable_parts(record))
    return _replace(folder, row, files.render(record, team))


def _replace(folder: str, row: TrackedFile, text: str) -> bool:
    stamp = replace_text(folder, row.name, text)
    row.stamp = stamp or row.stamp
    return stamp is not None
