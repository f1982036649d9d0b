"""Plan, apply and verify the migration of a v1 store. Opening it for writing is what migrates it."""

import os
from contextlib import closing

from attrs import frozen

from ctx_runtime.model.caller import Caller
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.project import Project
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1.fallback import dry_run
from ctx_runtime.workspace.layout import Layout


@frozen
class Counts:
    contexts: int
    snapshots: int
    notes: int
    knowledge: int
    deadends: int


@frozen
class MigrationPlan:
    project_root: str
    eligible: bool
    v1_present: bool
    v2_present: bool
    counts: Counts
    issues: tuple[str, ...]


@frozen
class Applied:
    applied: bool
    imported_event_ids: tuple[str, ...]


@frozen
class Compared:
    verified: bool
    issues: tuple[str, ...]
    # What in the v1 files is not valid, and so was never to be migrated.
    unreadable: tuple[str, ...]


def plan(layout: Layout) -> MigrationPlan:
    """What a migration would import, and what it would quarantine. Writes nothing."""
    present = os.path.exists(layout.manifest)
    if not layout.initialized:
        return MigrationPlan(
            layout.root, False, False, False, Counts(0, 0, 0, 0, 0), ("there is no store here",)
        )
    project = Project(layout, "v1-fallback")
    index = dry_run(project).index
    with closing(index):
        counts = Counts(*map(index.count, ("context", "snapshot", "note", "knowledge", "deadend")))
    return MigrationPlan(layout.root, present, present, layout.migrated, counts, tuple(project.faults))


def compare(layout: Layout) -> Compared:
    """Whether the journal holds every valid record of the v1 files. Writes nothing."""
    layout.require()
    project = Project(layout, "v1-fallback")
    found = dry_run(project)
    found.index.close()
    unreadable = tuple(map(str, found.faults))
    issues = [fault for fault in project.faults if fault not in unreadable]
    if layout.migrated:
        issues += [f"{e.body['source']}: {e.record_id} differs from the journal" for e in found.unjournalled]
    else:
        issues.append("the store has not been migrated; run `ctx migrate v1 --apply`")
    return Compared(not issues, tuple(issues), unreadable)


@operation("migration.apply", "maintenance")
def apply(store: Store, caller: Caller, request: NoArguments) -> Applied:
    """Import the v1 files into the journal, keeping ids and times and changing none of them."""
    store.import_v1_files()
    imported, store.migration_events, store.migrated_now = store.migration_events, [], False
    return Applied(True, tuple(imported))
