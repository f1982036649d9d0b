"""The files of the TypeScript tool: which record lives where, and how each file reads and is written."""

import json
import re
from collections.abc import Iterable, Iterator

from attrs import define, field

from ctx_runtime.base.system import list_folder
from ctx_runtime.model.context import Context, Snapshot
from ctx_runtime.model.convert import Json, Malformed, from_json
from ctx_runtime.model.identity import indented_json, path_id, read_json
from ctx_runtime.model.kinds import KINDS, RECORD_CLASSES
from ctx_runtime.model.record import Record
from ctx_runtime.text.encoding import decode, parse_edited_json
from ctx_runtime.workspace.layout import Layout

LAYOUT_VERSION = "compact-json-v1"
# The kinds whose records all stand in one file.
LIST_FILES = {name: kind.v1_path for name, kind in KINDS.items() if kind.v1_path and "{" not in kind.v1_path}
_LIST_KINDS = {path: kind for kind, path in LIST_FILES.items()}
_CONFLICT_MARKER = re.compile("^(<{7}|>{7})( |$)", re.MULTILINE)
_NUMBER = re.compile(r"(0|[1-9][0-9]{0,9})(\.[0-9]+)?")
_ITEMS, _ITEM_OPENS, _ITEM_CLOSES, _LAST_ITEM = b'\n  "items": [', b"{\n", b"\n    }", b"\n  ]\n}\n"


class NewerFile(Exception):
    def __init__(self, version: object) -> None:
        self.version = version


@define
class Parsed:
    records: list[Record] = field(factory=list)
    faults: list[str] = field(factory=list)
    # Top-level keys that we do not know.
    envelope: Json = field(factory=dict)


def file_of(kind: str, record: Json) -> str:
    return (KINDS[kind].v1_path or "").format_map(record)


def contents_of(path: str) -> tuple[str, str | None]:
    """The kind of record that a file holds and, unless it is a list, the record's id."""
    if path in _LIST_KINDS:
        return _LIST_KINDS[path], None
    _, context_id, *rest = path.split("/")
    return ("context", context_id) if len(rest) == 1 else ("snapshot", rest[1].removesuffix(".json"))


def context_files(layout: Layout) -> list[str]:
    names = list_folder(layout.path("contexts"))
    return [f"contexts/{name}/context.json" for name in names if name.isprintable()]


def snapshot_files(layout: Layout, context_file: str) -> list[str]:
    folder = context_file.removesuffix("context.json") + "snaps"
    names = list_folder(layout.path(folder))
    return [f"{folder}/{n}" for n in names if n.endswith(".json") and n[0] != "." and n.isprintable()]


def all_files(layout: Layout) -> list[str]:
    """Every path at which records may be, each Context after its Snapshots."""
    contexts = context_files(layout)
    return [*(path for c in contexts for path in (*snapshot_files(layout, c), c)), *LIST_FILES.values()]


def read_object(data: bytes) -> Json:
    """Raises ValueError with the fault, or NewerFile."""
    text, encoding, doubt = decode(data)
    # Windows-1252 has been part of what this format accepts from the first release on.
    if doubt and encoding.lower() != "windows-1252":
        raise ValueError("it is not UTF-8; save it as UTF-8")
    try:
        content = parse_edited_json(text)
    except (ValueError, RecursionError) as error:
        marked = _CONFLICT_MARKER.search(text)
        raise ValueError("it has conflict markers" if marked else f"it is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    if isinstance(version := content.get("schemaVersion"), int) and version > 1:
        raise NewerFile(version)
    return content


def parse(path: str, data: bytes) -> Parsed:
    """Read a file that anyone may have written. One bad item costs only that item."""
    kind, record_id = contents_of(path)
    try:
        content = read_object(data)
    except ValueError as fault:
        return Parsed(faults=[str(fault)])
    parsed, items = Parsed(), [content]
    if record_id is None:
        if not isinstance(items := content.pop("items", None), list):
            return Parsed(faults=["it has no list of items"])
        parsed.envelope = {k: v for k, v in content.items() if k not in ("schemaVersion", "journalPosition")}
    for number, item in enumerate(items, 1):
        try:
            parsed.records.append(_parse_item(item, kind, path))
        except Malformed as fault:
            parsed.faults.append(str(fault) if record_id else f"item {number}: {fault}")
    return parsed


def split_own_list(data: bytes) -> Iterator[tuple[Json, bytes]]:
    """Each item of a list that we wrote ourselves, with its bytes, so that none is serialised again."""
    # One at a time: parsed at once, a large list spends a third of its time on getting fresh memory.
    at = data.find(_ITEMS)
    while at >= 0 and (at := data.find(_ITEM_OPENS, at)) >= 0:
        body = data[at : (at := data.index(_ITEM_CLOSES, at) + len(_ITEM_CLOSES))]
        yield read_json(body), body


def list_file(bodies: Iterable[bytes], envelope: Json, position: int) -> Iterator[bytes]:
    """Stream a list from the indented bodies that the index keeps ready."""
    empty = indented_json({"schemaVersion": 1, **envelope, "journalPosition": position, "items": []})
    separator = opening = empty.removesuffix(b"]\n}")
    for body in bodies:
        yield separator + b"\n    " + body.replace(b"\n", b"\n    ")
        separator = b","
    yield empty + b"\n" if separator is opening else _LAST_ITEM


def context_entry(context: Context) -> Json:
    return {
        "contextId": context.id,
        "title": context.title,
        "status": context.status,
        "branch": context.branch,
        "commit": context.commit,
        "currentSnapshotId": context.current_snapshot_id,
        "updatedAt": context.updated_at,
    }


def context_index(contexts: Iterable[Context], at: str, keys: Json | None = None) -> bytes:
    entries = [context_entry(context) for context in contexts]
    return indented_json({**(keys or {}), "schemaVersion": 1, "rebuiltAt": at, "contexts": entries}) + b"\n"


def manifest(root: str, keys: Json) -> bytes:
    own = {
        "schemaVersion": 1,
        "layoutVersion": LAYOUT_VERSION,
        "projectId": path_id(root),
        "projectRoot": root,
    }
    return indented_json({**own, **keys, **own}) + b"\n"


def _parse_item(item: object, kind: str, path: str) -> Record:
    if isinstance(item, dict):
        item.pop("reviewNeeded", None)
        for key in ("confidence", "schemaVersion", "usageCount"):
            if isinstance(item.get(key), str) and _NUMBER.fullmatch(item[key]):
                item[key] = json.loads(item[key])
    record = from_json(item, RECORD_CLASSES[kind])
    if isinstance(record, Context | Snapshot) and isinstance(item, dict) and file_of(kind, item) != path:
        raise Malformed("its ids do not match its place")
    if not record.key.isprintable():
        raise Malformed("its id is not printable")
    return record.sealed()
