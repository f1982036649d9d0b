"""The worker's answers, kept on disk for hooks and for the next service.

A key is a hash of everything that the answer depends on, the file's digest included, so an entry is never
out of date and every worktree and branch can share it. There is one file of JSON lines for each anchored
path. Losing any of it costs only a parse.
"""

import json
import os
from contextlib import suppress
from typing import TypeVar

from ctx_runtime.base.system import list_folder, make_folder, open_private, read_file, remove_file
from ctx_runtime.base.version import VERSION
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.workspace.layout import Layout

T = TypeVar("T")

# A file that outgrows this begins again.
_MOST_BYTES = 256 * 1024


class FindingCache:
    """Serves one request."""

    def __init__(self, layout: Layout, *, writable: bool) -> None:
        self._layout, self._writable = layout, writable
        self._entries: dict[str, dict[bytes, bytes]] = {}

    def get(self, path: str, key: object, cls: type[T]) -> T | None:
        with suppress(KeyError, ValueError):
            return from_json(json.loads(self._of(path)[_hashed(key)]), cls)
        return None

    def put(self, path: str, key: object, value: object) -> None:
        hashed, entry = _hashed(key), json.dumps(to_json(value)).encode()
        self._of(path)[hashed] = entry
        if not self._writable:
            return
        with suppress(OSError):
            make_folder(self._layout.findings, 0o700, below=self._layout.cache)
            with open(
                open_private(self._file(path), os.O_WRONLY | os.O_CREAT | os.O_APPEND), "ab", 0
            ) as file:
                if file.tell() > _MOST_BYTES:
                    file.truncate(0)
                file.write(b"%b %b\n" % (hashed, entry))

    def _of(self, path: str) -> dict[bytes, bytes]:
        if path not in self._entries:
            self._entries[path] = {}
            with suppress(OSError):
                lines = (read_file(self._file(path)) or b"").splitlines()
                self._entries[path] = dict(line.partition(b" ")[::2] for line in lines)
        return self._entries[path]

    def _file(self, path: str) -> str:
        return os.path.join(self._layout.findings, _hashed(path).decode())


def erase_findings(layout: Layout) -> None:
    """A finding repeats words of its claim."""
    for name in list_folder(layout.findings):
        remove_file(os.path.join(layout.findings, name))


def _hashed(key: object) -> bytes:
    return content_hash([VERSION, to_json(key)])[:24].encode()
