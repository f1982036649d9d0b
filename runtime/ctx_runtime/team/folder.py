"""Sharing through a folder in Git: first the files that changed go in, then the records come out."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from attrs import frozen

from ctx_runtime.base import clock
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import resolved
from ctx_runtime.mirror.memory_file import claimed_id
from ctx_runtime.model.events import Event
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.index.team_copies import TeamCopy, copy_of, note_copy
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.store import Store
from ctx_runtime.team import files, incoming, sync_state
from ctx_runtime.team.committed_edits import as_committed
from ctx_runtime.team.connection import Team, connection
from ctx_runtime.team.folder_output import write_changes
from ctx_runtime.team.outgoing import pending
from ctx_runtime.team.policy import MOST_BYTES, REASONS, Shared, as_shared, find_shared, unfit_for

# A round has the writer to itself, so a large folder takes several.
_FILES_IN_A_ROUND = 250
_FILE_LIMIT = 4 * MOST_BYTES
_BY_SYNC = "`ctx team sync` settles it"


@frozen(kw_only=True)
class Round(sync_state.SyncCounts):
    # How many files are still to be read, and whether another round has work.
    unread: int = 0
    more: bool = False


class _File(NamedTuple):
    row: TrackedFile
    record_id: str
    # One record, both sides of a conflict, or none for a tombstone.
    versions: list[Shared]
    is_tombstone: bool = False
    # It is to be written again, whatever its record does.
    is_untidy: bool = False
    # The revisions that Git says came before it, if it cannot say so itself.
    ancestors: tuple[str, ...] | None = None


def signature(store: Reader) -> object:
    """It changes whenever there may be something to do."""
    team = connection(store.project)
    if team is None or team.folder is None:
        return None
    return team, store.meta(LAST_CHANGE), files.all_stamps(resolved(store.root, team.folder))


def exchange(store: Store, team: Team, *, asked: bool = False, restore: bool = False) -> Round:
    """Only when the user has `asked` is a conflict resolved, or a forgotten record's file replaced.

    With `restore`, files that are missing or hold an old revision are written too.
    """
    folder = resolved(store.layout.root, team.folder or "")
    with store.transaction() as index:
        sync_state.begin(index, team, afresh=restore)
        seen = last_seen(index, "team")
        changes = ChangedFiles(folder, files.all_stamps(folder), seen)
        faulty, fresh = ([row for row in changes.rows if bool(row.fault) is f] for f in (True, False))
        rows = (*faulty, *fresh[:_FILES_IN_A_ROUND])
        read = [file for row in rows if (file := _read(index, team, changes, row, asked))]
    tombstones = {file.record_id for file in read if file.is_tombstone}
    erased = incoming.forget(store, tombstones, (record for file in read for record in file.versions))
    changed: set[str] = set()

    def merge_files() -> Iterator[Event]:
        for file in read:
            for event in _merge_file(store.index, team, changes, file):
                changed.add(file.row.name)
                yield event
        note_seen(store.index, "team", seen)

    store.write(merge_files())
    received = len(changed)
    if unread := len(fresh[_FILES_IN_A_ROUND:]):
        return Round(received=received, erased=erased, unread=unread, more=True)
    # Only now that the edits are in the journal may their files be replaced.
    with store.transaction() as index:
        done = write_changes(index, team, folder, pending(index, team), _FILES_IN_A_ROUND)
        sync_state.advance(index, team, synced_at=clock.now())
    actions = Counter(change.action for change in done)
    return Round(
        received=received,
        erased=erased,
        sent=actions["send"],
        withdrawn=actions["withdraw"],
        forgotten=actions["forget"],
        more=len(done) == _FILES_IN_A_ROUND,
    )


def _read(index: Reader, team: Team, changes: ChangedFiles, row: TrackedFile, asked: bool) -> _File | None:
    with changes.reading(row, _FILE_LIMIT) as read:
        text = read()
        try:
            return _whole(index, team, changes, row, text, asked)
        except ValueError:
            if not (versions := files.sides(text)):
                raise
        if not asked:
            raise ValueError(f"it has conflict markers; {_BY_SYNC}, and keeps both edits")
        both = [_whole(index, team, changes, row, version, asked) for version in versions]
        if both[0].record_id != both[1].record_id:
            raise ValueError("it has conflict markers, and its two sides are not of one record")
        records = [record for side in both for record in side.versions]
        return _File(row, both[0].record_id, records, any(side.is_tombstone for side in both), True)
    return None


def _whole(
    index: Reader, team: Team, changes: ChangedFiles, row: TrackedFile, text: str, asked: bool
) -> _File:
    if record_id := files.forgotten_id(text):
        return _File(row, record_id, [], is_tombstone=True)
    if (record_id := claimed_id(text)) and index.is_forgotten(record_id):
        if not asked:
            raise ValueError(f"its record was forgotten; {_BY_SYNC}")
        return _File(row, record_id, [], is_untidy=True)
    if os.path.dirname(row.name):
        record: Shared = files.parse_imported(text)
    else:
        record = read_memory(index, text, row, changes.holders)
        by_hand = (row.base is not None or not record_id) and not unfit_for(team, record)
        if by_hand and (committed := as_committed(index, changes.path_of(row), text)):
            # An edit that is not committed yet starts from this one.
            row.base = (committed.memory.parent_revision or "") if record_id else ""
            return _File(row, committed.memory.key, [committed.memory], ancestors=committed.ancestors)
    # An edit that brings in a secret has been made private by now. It is kept, and its file is withdrawn.
    if (reason := unfit_for(team, record)) and not (reason == "private" and row.base is not None):
        raise ValueError(f"it is not for a team: {REASONS[reason]}")
    return _File(row, record.key, [record], is_untidy=row.base is not None)


def _merge_file(index: Index, team: Team, changes: ChangedFiles, file: _File) -> Iterator[Event]:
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
        copy = TeamCopy("forgotten" if file.is_tombstone and not file.is_untidy else "live")
    elif before and before.state == "withdrawn" and unfit_for(team, ours):
        # A checkout or a teammate has brought the file back. It is no longer ours to remove.
        copy = before
    else:
        theirs = file.versions[-1].revision if file.versions else None
        # An old revision, as a checkout brings, calls for nothing that was not called for before.
        synced = ours.revision if theirs == ours.revision else before and before.synced
        copy = TeamCopy("live", theirs, None if file.is_untidy else synced)
        row.revision = ours.revision
    note_copy(index, file.record_id, copy)
    if copy.state == "live" and (ours is None or copy.synced != ours.revision):
        sync_state.look_again_at(index, team, file.record_id)
