"""Check the store: the journal, the v1 files, the Snapshot chains and the cached index.

It takes no lock and changes no file, so it works beside a running service and on a store that cannot be
opened. The reference is an index built in memory from the journal, with which the rest is compared.
"""

import os
from collections.abc import Iterator
from contextlib import closing

from ctx_cli.findings import FIX, Finding
from ctx_runtime.base.errors import StoreDamaged
from ctx_runtime.base.system import read_file
from ctx_runtime.erasure.requests import is_unfinished
from ctx_runtime.model.context import Context, state_hash
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import STREAMS, StreamName
from ctx_runtime.store import quarantine
from ctx_runtime.store.index.connections import inspect_index
from ctx_runtime.store.index.failures import IndexFailure
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.store.journal.stream import Position, Stream
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1 import file_format
from ctx_runtime.store.v1.exporter import stale_files
from ctx_runtime.store.v1.fallback import DryRun, dry_run
from ctx_runtime.workspace.layout import Layout

_CHECK_OF = {"context": "contexts", "snapshot": "snapshot chains", "note": "notes"}


def examine_store(layout: Layout) -> Iterator[Finding]:
    project = Project(layout, "v1-fallback")
    yield from (Finding("settings", "warning", p, "fix the file") for p in project.config.load().problems)
    # These are read first, so that while a service writes they may lag the journal, and never lead it.
    cached, manifest = _CacheState(project), _read(layout, "manifest.json")
    ends: dict[StreamName, Position] = {}
    for name in STREAMS:
        try:
            ends[name] = Stream(layout.journal, name).verify()
        except StoreDamaged as damage:
            yield Finding("journal", "problem", str(damage).rpartition("; ")[0], FIX)
    if (end := ends.get("records")) and end.seq < cached.end.seq:
        missing = f"the records journal ends at line {end.seq}, but {cached.end.seq} were acknowledged"
        yield Finding("journal", "problem", missing, FIX)
    found = dry_run(project)
    with closing(found.index):
        yield from _v1_files(layout, found, manifest)
        yield from _chains(found.index)
        if cached.fault:
            yield Finding("index rebuild", "problem", f"the cache is corrupt: {cached.fault}", FIX)
        elif cached.is_in_sync_with(found) and cached.revisions != _revisions(found.index):
            yield Finding("index rebuild", "problem", "the cache does not agree with the journal", FIX)
    if is_unfinished(layout):
        yield Finding("journal", "problem", "a `ctx forget` was not finished", "run `ctx reconcile`")
    for kept in quarantine.reports(layout):
        remedy = f"take what you need from .context/{kept.kept_at}, then delete it"
        yield Finding("set aside", "warning", f"{kept.source}: {kept.reason}", remedy)


class _CacheState:
    def __init__(self, project: Project) -> None:
        self.end, self.revisions, self.fault = Position(), set[str](), None
        try:
            with inspect_index(project) as cache:
                if cache is None:
                    return
                cache.check_integrity()
                self.end, self.revisions = position(cache, "records"), _revisions(cache)
        except IndexFailure as error:
            self.fault = " ".join(str(error).split())

    def is_in_sync_with(self, found: DryRun) -> bool:
        return self.end == position(found.index, "records") and not found.unjournalled


def _revisions(store: Reader) -> set[str]:
    return {revision for _, revision in store.revisions()}


def _v1_files(layout: Layout, found: DryRun, manifest: Json | str) -> Iterator[Finding]:
    repair = (
        FIX
        if layout.migrated
        else f"fix the file, or {FIX}, which migrates the store and quarantines the file"
    )
    for check, name, content in (
        ("manifest", "manifest.json", manifest),
        ("index", "index.json", _read(layout, "index.json")),
    ):
        if isinstance(content, str):
            yield Finding(check, "problem", f"{name}: {content}", repair)
    if not os.path.isdir(layout.path("contexts")):
        yield Finding("context directory", "problem", "contexts/ is missing", FIX)
    for fault in found.faults:
        yield Finding(_check_of(fault.path), "problem", str(fault), repair)
    if not layout.migrated:
        remedy = "run `ctx migrate v1 --apply`, or just write to it"
        yield Finding("v2 migration readiness", "warning", "the store has not been migrated", remedy)
    elif (
        isinstance(manifest, dict) and manifest.get("journalPosition") == position(found.index, "records").seq
    ):
        for path in stale_files(found.index):
            kind, record_id = file_format.contents_of(path)
            held = not found.index.is_forgotten(record_id) if record_id else found.index.count(kind)
            if held and not os.path.exists(layout.path(path)):
                yield Finding(_check_of(path), "problem", f"{path} is missing", FIX)


def _chains(store: Reader) -> Iterator[Finding]:
    for context in store.records(Context):
        try:
            state: Json = {}
            for snapshot in reversed(list(store.chain(context.current_snapshot_id))):
                state = snapshot.applied_to(state)
                if state_hash(state) != snapshot.content_hash:
                    raise StoreDamaged(f"Snapshot {snapshot.snapshot_id} does not match its hash; ")
        except StoreDamaged as damage:
            remedy = f"{FIX}; if that cannot bring it back, go on with `ctx checkpoint --new`"
            yield Finding(
                "snapshot chains", "problem", f"{context.id}: {str(damage).rpartition('; ')[0]}", remedy
            )


def _check_of(path: str) -> str:
    return _CHECK_OF.get(file_format.contents_of(path)[0], "memory")


def _read(layout: Layout, name: str) -> Json | str:
    """The file's object, or what is wrong with it."""
    data = read_file(layout.path(name))
    try:
        return "it is missing" if data is None else file_format.read_object(data)
    except (ValueError, file_format.NewerFile) as fault:
        return str(fault)
