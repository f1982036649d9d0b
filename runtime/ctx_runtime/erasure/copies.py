"""Remove erased records from files that hold copies: backups, quarantined files, the inbox and logs.

Deleting a whole backup would lose the other records in it. So a file that can be parsed loses only the erased
records. In one that cannot, each erased text is searched for as bytes and overwritten.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator

from attrs import frozen

from ctx_runtime.base.system import read_file, remove_file, replace_file
from ctx_runtime.model.identity import indented_json
from ctx_runtime.model.kinds import kind_of_json
from ctx_runtime.store.journal import lines
from ctx_runtime.text.encoding import decode

_REDACTED = "[forgotten]"
# A shorter text would be found in places that have nothing to do with it.
_SHORTEST_TEXT = 6


@frozen
class ErasedContent:
    """What to look for in a file: the ids of the erased records, and their texts."""

    ids: frozenset[str]
    texts: tuple[str, ...]

    def is_record(self, item: object) -> bool:
        if not isinstance(item, dict):
            return False
        # An entry of the v1 index.json is of no kind, and names its Context.
        return str(item.get(kind.id_key if (kind := kind_of_json(item)) else "contextId")) in self.ids

    def spellings(self, encoding: str) -> Iterator[bytes]:
        """Each text as it is and as JSON writes it, the longest first."""
        for text in sorted(self.texts, key=len, reverse=True):
            if len(text.encode(errors="replace")) >= _SHORTEST_TEXT:
                forms = (text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1])
                yield from {form.encode(encoding, "backslashreplace") for form in forms}


def files_under(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from (path for name in names if not os.path.islink(path := os.path.join(parent, name)))


def is_live_database(path: str) -> bool:
    """The index or the vectors under their own name, which a sync tool's copy of them never has."""
    return bool(re.fullmatch(r"[a-z]+\.sqlite(-wal|-shm|-journal)?", os.path.basename(path)))


def scrub_files(paths: Iterable[str], erased: ErasedContent, *, in_place: bool = False) -> None:
    """Remove the erased content from each file. `in_place` is for a log, which its writer holds open."""
    for path in paths:
        data = read_file(path)
        if data is None or (scrubbed := _scrubbed(data, erased)) == data:
            continue
        if scrubbed is None:
            remove_file(path)
        elif in_place:
            with open(path, "wb") as file:
                file.write(scrubbed)
        else:
            replace_file(path, [scrubbed], mode=0o600)


def drop_queued_writes(paths: Collection[str], erased: ErasedContent) -> None:
    """Delete queued writes of an erased text, which would bring it back, and scrub the others."""
    quoted = [b'"%s"' % spelling for spelling in erased.spellings("utf-8")]
    for path in paths:
        if (data := read_file(path)) and any(text in data for text in quoted):
            remove_file(path)
    scrub_files(paths, erased)


def _scrubbed(data: bytes, erased: ErasedContent) -> bytes | None:
    if data.startswith(b'{"hash":"'):
        return b"".join(_scrubbed_line(raw, erased) for raw in data.splitlines(keepends=True))
    try:
        content = json.loads(data)
    except (ValueError, RecursionError):
        return _redacted(data, erased)
    if isinstance(content, dict) and "op" not in content and erased.is_record(content):
        return None
    for key in ("items", "contexts"):
        if isinstance(content, dict) and isinstance(items := content.get(key), list):
            kept = [item for item in items if not erased.is_record(item)]
            return data if kept == items else indented_json(content | {key: kept}) + b"\n"
    return _redacted(data, erased)


def _scrubbed_line(raw: bytes, erased: ErasedContent) -> bytes:
    try:
        line = lines.decode(raw, 0, 0)
    except (lines.BadLine, lines.NewerLine):
        # Damage may have changed the text, so a line that names the record goes, whatever it says.
        named = any(b'"record":"%s"' % record_id.encode() in raw for record_id in erased.ids)
        return _REDACTED.encode() + b"\n" if named else _redacted(raw, erased)
    return (
        lines.erased(raw) if line.record_id in erased.ids and line.body and "erased" not in line.body else raw
    )


def _redacted(data: bytes, erased: ErasedContent) -> bytes:
    found = decode(data).encoding
    # The guess may be wrong, or the file be UTF-8 with one damaged byte.
    encodings = list(dict.fromkeys(("utf-8", found.removesuffix("-sig"), "cp1252")))
    if found in ("utf-16", "utf-32"):
        encodings = [f"{found}-le", f"{found}-be"]
    for encoding in encodings:
        for spelling in erased.spellings(encoding):
            data = data.replace(spelling, _REDACTED.encode(encoding))
    return data
