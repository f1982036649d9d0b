"""Read a store without its service, as a sandboxed client must. No file is created or changed.

The answer is what the writer would give from the `records` stream and the v1 files; activity and turns are
not available. The cheapest valid source is used:

1. The index on disk, if no writer has it open and it matches the v1 files and the journal.
2. The v1 files, loaded into memory, plus the journal lines after them, if the manifest shows them untouched.
3. A replay of the whole journal into memory, with the v1 files merged in.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import TypeVar

from attrs import define, field

from ctx_runtime.base.errors import StoreDamaged
from ctx_runtime.base.system import file_stamp, read_file
from ctx_runtime.model.convert import Json, Malformed, from_json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.identity import read_json, sha256
from ctx_runtime.store.index.connections import open_at_rest
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.journal.stream import Position, Stream
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1 import file_format
from ctx_runtime.store.v1.exporter import files_digest
from ctx_runtime.store.v1.importer import FileFault, import_changed_files, read_manifest
from ctx_runtime.workspace.layout import Layout

T = TypeVar("T")


@define
class DryRun:
    index: Index
    # What in the v1 files could not be read, and what they hold that the journal does not.
    faults: list[FileFault] = field(factory=list)
    unjournalled: list[Event] = field(factory=list)


def open_fallback(layout: Layout, reason: str) -> Index:
    """An index in memory, which the caller closes."""
    return _loaded(_project(layout, reason))


def read_without_service(layout: Layout, reason: str, read: Callable[[Reader], T]) -> T:
    """Loading the files costs in proportion to the store, so the cache stands in where it equals them."""
    project = _project(layout, reason)
    stamp = file_stamp(layout.index)
    if (cache := open_at_rest(project)) is not None:
        with closing(cache.db), suppress(sqlite3.Error, StoreDamaged, ValueError):
            if _equals_the_files(cache):
                answer = read(cache)
                # It was read with no lock, so a writer must not have come meanwhile.
                if file_stamp(layout.index) == stamp:
                    return answer
    index = _loaded(project)
    with closing(index.db):
        return read(index)


def _project(layout: Layout, reason: str) -> Project:
    layout.require()
    project = Project(layout, "v1-fallback")
    project.fallback_reason = reason
    return project


def _loaded(project: Project) -> Index:
    return _from_our_files(project) or dry_run(project).index


def _equals_the_files(cache: Reader) -> bool:
    """The cache wrote the v1 files as they are now, and the journal has nothing after them."""
    layout, end = cache.project.layout, position(cache, "records")
    manifest = read_manifest(layout)
    if not layout.migrated or manifest.get("journal") != to_json(end):
        return False
    written = dict(cache.db.execute("SELECT path, digest FROM v1_files"))
    if written != {path: sha256(data) for path, data in _files(layout)}:
        return False
    return not any(Stream(layout.journal, "records").batches(end))


def _files(layout: Layout) -> Iterator[tuple[str, bytes]]:
    paths = file_format.all_files(layout)
    return ((path, data) for path in paths if (data := read_file(layout.path(path))) is not None)


def _from_our_files(project: Project) -> Index | None:
    """Load the v1 files without merging them. None unless they match the manifest's hash."""
    layout = project.layout
    manifest = read_manifest(layout)
    if not layout.migrated or "filesDigest" not in manifest:
        return None
    files = dict(_files(layout))
    if files_digest((path, sha256(data)) for path, data in files.items()) != manifest["filesDigest"]:
        return None
    items: dict[str, list[Iterable[tuple[Json, bytes]]]] = defaultdict(list)
    for path, data in files.items():
        kind, record_id = file_format.contents_of(path)
        items[kind].append([(read_json(data), data)] if record_id else file_format.split_own_list(data))
    index = Index.in_memory(project)
    for kind, of_kind in items.items():
        index.load(kind, chain.from_iterable(of_kind))
    try:
        for batch in Stream(layout.journal, "records").batches(from_json(manifest.get("journal"), Position)):
            index.replay("records", batch)
    except (StoreDamaged, Malformed):
        index.db.close()
        return None
    return index


def dry_run(project: Project) -> DryRun:
    """Work out in memory what the writer would: the whole journal, then the files merged into it."""
    found = DryRun(index := Index.in_memory(project))
    try:
        for batch in Stream(project.layout.journal, "records").batches():
            index.replay("records", batch)
    except StoreDamaged as damage:
        project.faults.append(str(damage))

    def apply(event: Event) -> None:
        found.unjournalled.append(event)
        index.apply(event, 0, "")

    import_changed_files(index, apply, found.faults.append)
    project.faults += map(str, found.faults)
    return found
