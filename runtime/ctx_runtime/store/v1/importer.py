"""Merge into the journal the v1 files that something else wrote: the TypeScript tool, an editor, Git.

Migration, picking up outside edits and reading an unmigrated store are all this one procedure. A file is read
only if its stamp has changed, and parsed only if its hash has too. The index gives each file a state:

    ours       exactly as the exporter wrote it
    foreign    written elsewhere and merged; left alone until the next export
    stale      behind the journal, or missing; the exporter will write it
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator

from attrs import define, field, frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import file_stamp, read_file
from ctx_runtime.model.context import Snapshot
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import Event
from ctx_runtime.model.identity import compact_json, sha256
from ctx_runtime.model.record import Record
from ctx_runtime.store.identity import newer_format
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.merge import Unusable, merge
from ctx_runtime.store.v1 import file_format
from ctx_runtime.workspace.layout import Layout


@frozen
class FileFault:
    path: str
    reasons: tuple[str, ...]
    data: bytes

    def __str__(self) -> str:
        return f"{self.path}: {'; '.join(self.reasons)}"


@define
class _ChangedFile:
    path: str
    stamp: str | None
    data: bytes
    parsed: file_format.Parsed = field(factory=file_format.Parsed)


def import_changed_files(
    index: Index, apply: Callable[[Event], None], report: Callable[[FileFault], None]
) -> None:
    """Merge every file that has changed, inside the caller's transaction."""
    layout = index.project.layout
    changed = _changed_files(index, layout)
    for file in changed:
        try:
            file.parsed = file_format.parse(file.path, file.data)
        except file_format.NewerFile as newer:
            raise newer_format(layout.path(file.path), newer.version) from None
    for file, record in _in_merge_order(changed):
        try:
            for event in merge(index, record, file.path):
                apply(event)
        except Unusable as fault:
            file.parsed.faults.append(str(fault))
    for file in changed:
        if file.parsed.faults:
            report(FileFault(file.path, tuple(file.parsed.faults), file.data))
        _record_state(index, file)


def read_manifest(layout: Layout) -> Json:
    """Empty if the manifest is missing or unreadable. One of another format is refused."""
    try:
        manifest = file_format.read_object(read_file(layout.manifest) or b"{}")
    except file_format.NewerFile as newer:
        raise newer_format(layout.manifest, newer.version) from None
    except ValueError:
        return {}
    if manifest and manifest.get("layoutVersion") != file_format.LAYOUT_VERSION:
        raise Unavailable(
            f"{layout.manifest} has the layout {manifest.get('layoutVersion')!r}, unknown to this ctx"
        )
    return manifest


def _changed_files(index: Index, layout: Layout) -> list[_ChangedFile]:
    """Whoever adds a Snapshot also rewrites its context.json, so only those Snapshots are looked at."""
    changed: list[_ChangedFile] = []
    known = index.column("SELECT path FROM v1_files WHERE path LIKE '%/context.json'")
    for path in sorted({*file_format.context_files(layout), *known}):
        if _check_file(index, layout, path, changed):
            folder = path.removesuffix("context.json")
            known = index.column("SELECT path FROM v1_files WHERE path GLOB ?", f"{folder}snaps/*")
            for snapshot in sorted({*file_format.snapshot_files(layout, path), *known}):
                _check_file(index, layout, snapshot, changed)
    for path in file_format.LIST_FILES.values():
        _check_file(index, layout, path, changed)
    return changed


def _check_file(index: Index, layout: Layout, path: str, changed: list[_ChangedFile]) -> bool:
    row = index.db.execute("SELECT stamp, digest FROM v1_files WHERE path = ?", (path,)).fetchone()
    seen_stamp, seen_digest = row or (None, None)
    stamp = file_stamp(layout.path(path))
    if stamp == seen_stamp:
        return False
    data = read_file(layout.path(path))
    if data is None:
        index.db.execute(
            "UPDATE v1_files SET state = 'stale', stamp = NULL, digest = NULL WHERE path = ?", (path,)
        )
    elif sha256(data) == seen_digest:
        index.db.execute("UPDATE v1_files SET stamp = ? WHERE path = ?", (stamp, path))
    else:
        changed.append(_ChangedFile(path, stamp, data))
    return True


def _in_merge_order(files: list[_ChangedFile]) -> Iterator[tuple[_ChangedFile, Record]]:
    """Snapshots first, each after its parent; then the rest as they stand in their files."""
    found = [(file, record) for file in files for record in file.parsed.records]
    snapshots = [(file, record) for file, record in found if isinstance(record, Snapshot)]
    ids = {snapshot.snapshot_id for _, snapshot in snapshots}
    children = defaultdict(list)
    for file, snapshot in sorted(snapshots, key=lambda pair: pair[1].created_at):
        children[snapshot.parent_snapshot_id if snapshot.parent_snapshot_id in ids else None].append(
            (file, snapshot)
        )
    ready = children.pop(None, [])
    for file, snapshot in ready:
        yield file, snapshot
        ready.extend(children.pop(snapshot.snapshot_id, []))
    # What is left forms a cycle, and the merge says so.
    for cycle in children.values():
        yield from cycle
    yield from ((file, record) for file, record in found if not isinstance(record, Snapshot))


def _record_state(index: Index, file: _ChangedFile) -> None:
    """Record the file's state: `foreign` if it holds just the revisions that the index does, else `stale`."""
    kind, record_id = file_format.contents_of(file.path)
    where, values = ("AND id = ?", (kind, record_id)) if record_id else ("", (kind,))
    held = set(index.column(f"SELECT revision FROM records WHERE kind = ? {where}", *values))
    written = {record.revision for record in file.parsed.records}
    agrees = held == written or (record_id is not None and not held and bool(file.parsed.faults))
    state = "foreign" if agrees else "stale"
    row = file.path, state, sha256(file.data), file.stamp, compact_json(file.parsed.envelope)
    index.db.execute("REPLACE INTO v1_files VALUES (?, ?, ?, ?, ?)", row)


def envelope_of(index: Index, path: str) -> Json:
    return dict(json.loads(index.scalar("SELECT envelope FROM v1_files WHERE path = ?", path) or "{}"))
