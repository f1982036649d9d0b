"""The team's part in an erasure: tombstones in its folder, and warnings about copies out of reach."""

import os
from collections.abc import Collection, Iterator

from ctx_runtime.base.system import file_stamp, remove_file
from ctx_runtime.erasure.features import REGISTERED, FeatureCopies
from ctx_runtime.mirror.folder import holders_on_disk, replace_text, resolved
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import TeamCopy, copy_of, note_copy
from ctx_runtime.store.index.tracked_files import TrackedFile, last_seen, note_seen
from ctx_runtime.store.outside_places import checkouts
from ctx_runtime.store.store import Store
from ctx_runtime.team import files, sync_state
from ctx_runtime.team.connection import connection_or_none
from ctx_runtime.team.folder import write_changes
from ctx_runtime.team.outgoing import pending


def leave_tombstones(store: Store, forgotten: Collection[str]) -> None:
    """Replace forgotten records' files, even broken ones, by tombstones. Add one where the file is absent."""
    team = connection_or_none(store.project)
    if team is None or team.folder is None:
        return
    folder = resolved(store.layout.root, team.folder)
    with store.transaction():
        sync_state.begin(store.index, team)
        tracked = last_seen(store.index, "team")
        for name in files.all_temporaries(folder):
            remove_file(os.path.join(folder, name))
        for name, record_id in holders_on_disk(folder, files.all_stamps(folder), tracked):
            if record_id and record_id in forgotten:
                stamp = replace_text(folder, name, files.tombstone(record_id))
                tracked[name] = TrackedFile(name, stamp or file_stamp(os.path.join(folder, name)), record_id)
                note_copy(store.index, record_id, TeamCopy("forgotten"))
        note_seen(store.index, "team", tracked)
        rest = [change for change in pending(store.index, team) if change.action == "forget"]
        write_changes(store.index, team, folder, rest, len(rest))
    # The same change as in the main worktree, so the branches merge cleanly.
    for other in {resolved(root, team.folder) for root in checkouts(store.layout)} - {folder}:
        for name, record_id in holders_on_disk(other, files.all_stamps(other), tracked):
            if record_id and record_id in forgotten:
                replace_text(other, name, files.tombstone(record_id))


def _folder(store: Reader) -> str | None:
    return team.folder if (team := connection_or_none(store.project)) else None


def _losses(store: Reader, ids: Collection[str]) -> Iterator[str]:
    team = connection_or_none(store.project)
    if team and (known := sync_state.progress(store, team)) and not known.read_only:
        copies = (copy_of(store, record_id) for record_id in ids)
        if any(copy and copy.state != "forgotten" for copy in copies):
            yield f"everyone who shares {team.name} loses it too"


def _beyond_reach(store: Reader) -> Iterator[str]:
    team = connection_or_none(store.project)
    if team and (known := sync_state.progress(store, team)) and known.read_only:
        yield f"{team.name}: the team keeps its copy, since you are a reader"
    elif team and team.url:
        yield f"{team.name} and your teammates' stores, until each next syncs; the database's backups"
    elif team:
        yield f"your teammates' stores, until you commit and push {team.folder} and they pull it"


REGISTERED.append(
    FeatureCopies(
        name="team folder", erase=leave_tombstones, folder=_folder, losses=_losses, beyond_reach=_beyond_reach
    )
)
