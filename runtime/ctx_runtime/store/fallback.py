"""Reading a store without its service: the v1 files, plus the journal lines after them.

Nothing here creates or changes a file.
"""

import json
from collections import defaultdict

from attrs import define, field

from ctx_runtime.errors import StoreDamaged
from ctx_runtime.model.convert import Json, Malformed, from_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.identity import sha256
from ctx_runtime.store import v1_format
from ctx_runtime.store.index import Index
from ctx_runtime.store.journal import Position, Stream
from ctx_runtime.store.layout import Layout
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1_intake import Fault, read_manifest, take_in
from ctx_runtime.store.v1_output import files_digest
from ctx_runtime.system import read_file


@define
class Survey:
    index: Index
    # What in the v1 files could not be read, and what they hold that the journal does not.
    faults: list[Fault] = field(factory=list)
    unjournalled: list[Event] = field(factory=list)


def open_fallback(layout: Layout, reason: str) -> Index:
    """An index in memory, which the caller closes."""
    layout.require()
    project = Project(layout, "v1-fallback")
    project.fallback_reason = reason
    return _from_our_files(project) or survey(project).index


def _from_our_files(project: Project) -> Index | None:
    """The quick way, open only while every file is just as the manifest says that we wrote it."""
    layout = project.layout
    manifest = read_manifest(layout)
    if not layout.migrated or "filesDigest" not in manifest:
        return None
    files = {p: data for p in v1_format.all_files(layout) if (data := read_file(layout.path(p))) is not None}
    if files_digest((path, sha256(data)) for path, data in files.items()) != manifest["filesDigest"]:
        return None
    items: dict[str, list[tuple[Json, bytes]]] = defaultdict(list)
    for path, data in files.items():
        kind, record_id = v1_format.contents_of(path)
        items[kind].extend(
            [(json.loads(data.decode()), data)] if record_id else v1_format.split_own_list(data)
        )
    index = Index.in_memory(project)
    for kind, of_kind in items.items():
        index.load(kind, of_kind)
    try:
        for batch in Stream(layout.journal, "records").batches(from_json(manifest.get("journal"), Position)):
            index.replay("records", batch)
    except (StoreDamaged, Malformed):
        index.db.close()
        return None
    return index


def survey(project: Project) -> Survey:
    """Work out in memory what the writer would: the whole journal, then the files merged into it."""
    found = Survey(index := Index.in_memory(project))
    try:
        for batch in Stream(project.layout.journal, "records").batches():
            index.replay("records", batch)
    except StoreDamaged as damage:
        project.faults.append(str(damage))

    def apply(event: Event) -> None:
        found.unjournalled.append(event)
        index.apply(event, 0, "")

    take_in(index, apply, found.faults.append)
    project.faults += map(str, found.faults)
    return found
