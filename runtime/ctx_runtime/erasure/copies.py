"""Taking forgotten records out of files that hold copies: backups, what was set aside, the inbox and logs."""

import json
import os
from collections.abc import Collection, Iterable, Iterator

from attrs import frozen

from ctx_runtime.base.system import read_file, remove_file, replace_file
from ctx_runtime.model.identity import indented_json
from ctx_runtime.model.kinds import kind_of_json
from ctx_runtime.store.journal import lines
from ctx_runtime.text.encoding import decode_saved, detect_encoding

_REDACTED = "[forgotten]"
# A shorter text would be found in places that have nothing to do with it.
_SHORTEST_TEXT = 6


@frozen
class Doomed:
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


def scrub_files(paths: Iterable[str], doomed: Doomed, *, in_place: bool = False) -> None:
    """Where a file can be read, the records go and the rest stays. Elsewhere the texts are blotted out.

    `in_place` is for a log, which its writer holds open.
    """
    for path in paths:
        data = read_file(path)
        if data is None or (scrubbed := _scrubbed(data, doomed)) == data:
            continue
        if scrubbed is None:
            remove_file(path)
        elif in_place:
            with open(path, "wb") as file:
                file.write(scrubbed)
        else:
            replace_file(path, [scrubbed], mode=0o600)


def drop_queued_writes(paths: Collection[str], doomed: Doomed) -> None:
    """A queued write of the very text would bring it back, so it goes whole."""
    quoted = [b'"%s"' % spelling for spelling in doomed.spellings("utf-8")]
    for path in paths:
        if (data := read_file(path)) and any(text in data for text in quoted):
            remove_file(path)
    scrub_files(paths, doomed)


def _scrubbed(data: bytes, doomed: Doomed) -> bytes | None:
    if data.startswith(b'{"hash":"'):
        return b"".join(_scrubbed_line(raw, doomed) for raw in data.splitlines(keepends=True))
    try:
        content = json.loads(decode_saved(data))
    except (ValueError, RecursionError):
        return _blotted(data, doomed)
    if isinstance(content, dict) and "op" not in content and doomed.is_record(content):
        return None
    for key in ("items", "contexts"):
        if isinstance(content, dict) and isinstance(items := content.get(key), list):
            kept = [item for item in items if not doomed.is_record(item)]
            return data if kept == items else indented_json(content | {key: kept}) + b"\n"
    return _blotted(data, doomed)


def _scrubbed_line(raw: bytes, doomed: Doomed) -> bytes:
    try:
        line = lines.decode(raw, 0, 0)
    except (lines.BadLine, lines.NewerLine):
        # Damage may have changed the text, so a line that names the record goes, whatever it says.
        named = any(b'"record":"%s"' % record_id.encode() in raw for record_id in doomed.ids)
        return _REDACTED.encode() + b"\n" if named else _blotted(raw, doomed)
    return (
        lines.erased(raw) if line.record_id in doomed.ids and line.body and "erased" not in line.body else raw
    )


def _blotted(data: bytes, doomed: Doomed) -> bytes:
    found = detect_encoding(data)
    encodings = ["utf-8"] if found.startswith("utf-8") else [found]
    if found in ("utf-16", "utf-32"):
        encodings = [f"{found}-le", f"{found}-be"]
    for encoding in encodings:
        for spelling in doomed.spellings(encoding):
            data = data.replace(spelling, _REDACTED.encode(encoding))
    return data
