"""What `ctx doctor` says about a team. It reads files and asks the local service, and reaches no database."""

import os
from collections.abc import Iterator
from contextlib import suppress

from ctx_cli.findings import Finding
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError
from ctx_runtime.mirror.changed_files import ChangedFiles, read_memory
from ctx_runtime.mirror.folder import resolved
from ctx_runtime.store.home import user_place
from ctx_runtime.store.index.connections import inspect_index
from ctx_runtime.store.index.failures import IndexFailure
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import unreadable_ids
from ctx_runtime.store.index.tracked_files import last_seen
from ctx_runtime.store.project import Project
from ctx_runtime.team import files, sync_state
from ctx_runtime.team.connection import Team, connection, password_of
from ctx_runtime.team.policy import MOST_BYTES

_FILES_NAMED = 10


def examine_teams(client: StoreClient) -> Iterator[Finding]:
    """The project's team, and the one through which the user's own Memory travels."""
    yield from _examine(client, "")
    if (place := user_place()).layout.migrated and place.layout.root != client.layout.root:
        with StoreClient(place, "cli") as users:
            yield from _examine(users, " --user")


def _examine(client: StoreClient, flag: str) -> Iterator[Finding]:
    project = Project(client.layout)
    found: list[Finding] = []
    try:
        if (team := connection(project)) is None:
            return
        if team.url:
            found += _login_faults(project, team, team.url)
        # A cache that cannot be read is a finding of its own.
        with suppress(IndexFailure), inspect_index(project) as cache:
            found += _record_faults(cache, team) if cache else ()
    except CtxError as error:
        found.append(_problem(error))
    yield from found
    if problem := control.status(client).get("teamProblem"):
        message, _, remedy = problem.partition("; ")
        if all(finding.message != message for finding in found):
            retry = f"work goes on without it, and `ctx team sync{flag}` tries again"
            yield Finding("team", "warning", f"the service cannot sync: {message}", remedy or retry)


def _login_faults(project: Project, team: Team, url: str) -> Iterator[Finding]:
    try:
        from ctx_actors.team.session import parameters_for

        parameters_for(url)
    except CtxError as error:
        yield _problem(error)
    try:
        password_of(project.layout, team)
    except CtxError as error:
        yield _problem(error)


def _problem(error: CtxError) -> Finding:
    message, _, remedy = str(error).rpartition("; " if "; " in str(error) else ": ")
    if not message:
        message, remedy = remedy, "run `ctx team connect` again"
    return Finding("team", "problem", message, remedy)


def _record_faults(cache: Reader, team: Team) -> Iterator[Finding]:
    is_known = sync_state.progress(cache, team) is not None
    if is_known and (unreadable := len(unreadable_ids(cache))):
        message = f"{unreadable} of the team's records cannot be read by this release"
        yield Finding("team", "warning", message, "upgrade ctx; `ctx team status` lists them")
    faults = _file_faults(cache, resolved(cache.root, team.folder), is_known) if team.folder else {}
    for name, fault in list(faults.items())[:_FILES_NAMED]:
        message, _, remedy = fault.partition("; ")
        default = "fix the file, then run `ctx team sync`"
        if "conflict markers" in message:
            default = "run `ctx team sync`, which keeps both edits"
        yield Finding("team", "warning", f"{team.folder}/{name}: {message}", remedy or default)
    if more := len(faults) - min(len(faults), _FILES_NAMED):
        yield Finding("team", "warning", f"{more} more files have faults", "`ctx team sync` lists them")


def _file_faults(cache: Reader, folder: str, is_known: bool) -> dict[str, str]:
    """What the last sync found, and what is wrong with the files that have changed since."""
    seen, present = last_seen(cache, "team") if is_known else {}, files.all_stamps(folder)
    changes = ChangedFiles(folder, present, seen)
    for row in changes.rows:
        if row.stamp != present[row.name]:
            with changes.reading(row, 4 * MOST_BYTES) as read:
                if files.forgotten_id(text := read()):
                    continue
                if os.path.dirname(row.name):
                    files.parse_imported(text)
                else:
                    read_memory(cache, text, row, changes.holders)
    return {name: row.fault for name, row in sorted(seen.items()) if row.fault}
