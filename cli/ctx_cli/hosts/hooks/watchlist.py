"""Tell, without the service and without opening the store, that a tool call concerns no Memory.

Opening the store costs twenty times what a hook may spend on a call about which it has nothing to say. So a
hook that did open it leaves `cache/watchlist.json`: the words that a call must have for any guard, Deadend or
anchor to apply (see `compiler.watchlist`), and the sizes and times of the files that they came from. If any
of those files has changed, or the list cannot be read, every call may concern the store. Words are kept as
checksums, so the list holds no text, and an erasure deletes it.
"""

from __future__ import annotations

import os
import zlib

from ctx_ipc import quick_json
from ctx_ipc.host_event import object_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from ctx_ipc.host_event import Payload
    from ctx_runtime.workspace.layout import Layout

_VERSION = 1
_SOURCES = ("journal/records", "knowledge.json", "deadends.json")
_SEPARATORS = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))


def may_concern(layout: Layout, fields: Payload, cwd: str) -> bool | None:
    """None if there is no valid list."""
    try:
        with open(layout.watchlist, "rb") as file:
            saved = quick_json.loads(file.read())
        if saved["version"] != _VERSION or saved["stamps"] != stamps(saved["sources"]):
            return None
        words = _checksums(_words_of(fields, cwd))
        return any(map(words.issuperset, saved["entries"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def source_files(*stores: Layout) -> list[str]:
    return [store.path(name) for store in stores for name in _SOURCES]


def stamps(sources: Iterable[str]) -> list[str]:
    """For a folder of the journal, that of its last segment."""
    found = []
    for path in sources:
        try:
            if os.path.isdir(path):
                path = os.path.join(path, max(name for name in os.listdir(path) if name.endswith(".jsonl")))
            status = os.stat(path)
            found.append(f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}")
        except (OSError, ValueError):
            found.append("")
    return found


def save(layout: Layout, sources: list[str], before: list[str], entries: Iterable[Iterable[str]]) -> None:
    """`before` are the stamps from before the entries were read, so that a change meanwhile voids them."""
    from ctx_runtime.base.system import replace_file

    checksums = [sorted(_checksums(word.encode() for word in entry)) for entry in entries]
    saved = {"version": _VERSION, "sources": sources, "stamps": before, "entries": checksums}
    replace_file(layout.watchlist, [quick_json.to_ascii(quick_json.dumps(saved))], mode=0o600, durable=False)


def _words_of(fields: Payload, cwd: str) -> set[bytes]:
    given = fields.get("toolInput", "")
    values = [fields.get("toolName", ""), cwd, *(object_of(given).values() or [given])]
    texts = (text for value in values for text in (value if isinstance(value, list) else [value]))
    data = " ".join(text for text in texts if isinstance(text, str)).lower().encode(errors="replace")
    # The shell joins what quotes and backslashes divide.
    words = {*data.translate(_SEPARATORS).split(), *data.translate(_SEPARATORS, b"\"'\\").split()}
    return words | {b"*"} if b"*" in data or b"?" in data else words


def _checksums(words: Iterable[bytes]) -> set[int]:
    return set(map(zlib.crc32, words))
