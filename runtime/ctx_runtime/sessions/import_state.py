"""How far the background import has come, in a few small files of the cache folder.

None of it is needed for correctness: if a file is lost or unreadable, transcripts are read again and the
store passes over the turns that it knows. The version of the format is in the files' names.
"""

import json
import os
from contextlib import suppress
from typing import TypeVar

from attrs import frozen

from ctx_runtime.base.system import make_private_folder, read_file, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.workspace.layout import Layout

T = TypeVar("T")


@frozen
class ImportedFile:
    # Empty if its newest turns were left for later.
    stamp: str
    # If the file grows, only its turns from this time on are sent. So what retention removed stays removed.
    resume_at: str
    # Why it gave no turns, or could not be read to its end.
    unread: str | None


class ImportState:
    def __init__(self, layout: Layout) -> None:
        self._folder = layout.cache

    def pending(self) -> int:
        """How many transcripts wait."""
        return self._load("pending", int, 0)

    def set_pending(self, count: int) -> None:
        if count != self.pending():
            self._save("pending", count)

    def files(self) -> dict[str, ImportedFile]:
        return self._load("files", dict[str, ImportedFile], {})

    def set_files(self, files: dict[str, ImportedFile]) -> None:
        self._save("files", to_json(files))

    def folders(self) -> dict[str, list[str]]:
        """Every folder in which a host was ever seen to keep transcripts, by host."""
        return self._load("folders", dict[str, list[str]], {})

    def add_folders(self, more: dict[str, list[str]]) -> None:
        known = self.folders()
        if (both := known | {host: sorted({*known.get(host, ()), *more[host]}) for host in more}) != known:
            self._save("folders", both)

    def pending_documents(self) -> int:
        """How many of the repository's docs and commits wait."""
        return self._load("pending-documents", int, 0)

    def set_pending_documents(self, count: int) -> None:
        if count != self.pending_documents():
            self._save("pending-documents", count)

    def notes_folders(self) -> dict[str, list[str]]:
        """Where the hosts keep their own notes on the project, by host."""
        return self._load("notes", dict[str, list[str]], {})

    def set_notes_folders(self, folders: dict[str, list[str]]) -> None:
        self._save("notes", folders)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, f"history-1-{name}.json")

    def _load(self, name: str, cls: type[T], default: T) -> T:
        with suppress(OSError, ValueError, AttributeError):
            return from_json(json.loads(read_file(self._path(name)) or b""), cls)
        return default

    def _save(self, name: str, value: object) -> None:
        make_private_folder(self._folder)
        replace_file(self._path(name), [json.dumps(value).encode()], mode=0o600, durable=False)
