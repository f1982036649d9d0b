"""A worktree's files as last seen, and what has changed since.

Changes are found by comparing metadata, never by believing an event. So a save by temporary file and
rename is one change, a file that came and went is none, and polling finds the same as watching.
"""

import os
import re
import stat
import sys
import time
from array import array
from collections.abc import Callable, Collection, Iterator, KeysView
from typing import Literal

from ctx_runtime.model.activity import FileChange
from ctx_runtime.workspace.path_rules import ObservedRules, path_below, with_parents

_Kind = Literal["created", "modified", "deleted"]

# An entry's signature is one number: a hash of its metadata, with its type in the two lowest bits.
_FOLDER, _FILE, _LINK = 0, 1, 2
_TYPES: tuple[Literal["directory", "file", "symlink"], ...] = ("directory", "file", "symlink")

# The first reading of a folder reports the files written since a given time.
_ALL, _NONE = 0, sys.maxsize

# Reading a small folder whole costs little, and makes up for any event that was lost.
_SMALL_FOLDER = 128

_EDITOR_SCRATCH = re.compile(r".*~|\..*\.sw[a-px]|\.#.*|#.*#|.*___jb_(tmp|old)___|\.goutputstream-.*")


class FileTree:
    """Ignored folders are never entered. Ignored files are remembered but not reported, so that a
    change of rules is not mistaken for a change of files.

    `pace` is called between small pieces of work; it may sleep, or raise to abandon the tree.
    """

    def __init__(self, worktree: str, pace: Callable[[], None] = lambda: None) -> None:
        self.top = os.path.realpath(worktree)
        self._rules = ObservedRules(self.top)
        self._pace = pace
        # Packed, since a dictionary for each folder takes several times the memory.
        self._listings: dict[str, tuple[str, bytes]] = {}
        self._unread: dict[str, int] = {}
        self._scanned: set[str] = set()
        self._changes: list[FileChange] = []
        self._discover("", _NONE)

    @property
    def folders(self) -> KeysView[str]:
        return self._listings.keys()

    @property
    def unread(self) -> KeysView[str]:
        """Folders found but not yet scanned. Watch them first, and nothing falls between the two."""
        return self._unread.keys()

    def below(self, folder: str) -> list[str]:
        """A known folder and all known folders under it."""
        found = [folder] if folder in self._listings else []
        for parent in found:
            found.extend(path for path in self._subfolders(parent) if path in self._listings)
        return found

    def scan(self, folder: str, names: Collection[str] | None = None) -> None:
        """Compare a folder with the disk. `names` says where in it a change is suspected."""
        if folder not in self._listings:
            return
        self._scanned.add(folder)
        entries = self._entries(folder)
        since = self._unread.pop(folder, None)
        if names is None or since is not None or len(entries) <= _SMALL_FOLDER:
            try:
                names = dict.fromkeys([*entries, *os.listdir(os.path.join(self.top, folder))])
            except PermissionError:
                return
            except OSError:
                names = list(entries)
        prefix = os.path.join(self.top, folder, "")
        for name in names:
            self._pace()
            try:
                status = self._status(prefix + name)
            except PermissionError:
                continue
            before, after = entries.get(name), _signature(status) if status else None
            if before != after or after == _FOLDER:
                self._compare(_join(folder, name), before, status, since)
                if after is None:
                    del entries[name]
                else:
                    entries[name] = after
        self._listings[folder] = ("/".join(entries), array("q", entries.values()).tobytes())

    def follow_rules(self) -> None:
        """Apply any edit of the ignore rules: drop newly ignored folders, find newly allowed ones."""
        scanned, self._scanned = self._scanned, set()
        since = self._rules.outdated_since({above for folder in scanned for above in with_parents(folder)})
        if since is None:
            return
        self._rules = ObservedRules(self.top)
        for folder in list(self._listings):
            self._pace()
            if folder and not self._rules.allows(folder, True):
                del self._listings[folder]
                self._unread.pop(folder, None)
            else:
                for path in self._subfolders(folder):
                    self._discover(path, since)

    def take_changes(self) -> list[FileChange]:
        found, self._changes = self._changes, []
        return [change for change in found if self._is_reported(change)]

    def _is_reported(self, change: FileChange) -> bool:
        self._pace()
        if _EDITOR_SCRATCH.fullmatch(change.path.rpartition("/")[2]):
            return False
        return self._rules.allows(change.path, change.file_type == "directory")

    def _compare(self, path: str, before: int | None, now: os.stat_result | None, since: int | None) -> None:
        is_folder = now is not None and stat.S_ISDIR(now.st_mode)
        if before is not None and (now is None or is_folder != (before == _FOLDER)):
            self._forget(path, before)
            before = None
        if now is None:
            return
        if before is None and since in (None, _ALL):
            self._report(path, "created", _signature(now), now)
            since = _ALL
        elif not is_folder and (since is None or now.st_mtime_ns >= since):
            self._report(path, "modified", _signature(now), now)
        if is_folder:
            self._discover(path, time.time_ns() if since is None else since)

    def _forget(self, path: str, signature: int) -> None:
        self._report(path, "deleted", signature)
        for folder in self.below(path):
            for name, inner in self._entries(folder).items():
                self._pace()
                self._report(_join(folder, name), "deleted", inner)
            del self._listings[folder]
            self._unread.pop(folder, None)

    def _report(self, path: str, kind: _Kind, signature: int, status: os.stat_result | None = None) -> None:
        size = status.st_size if status and signature != _FOLDER else None
        written = status.st_mtime_ns // 1_000_000 if status else None
        self._changes.append(FileChange(_valid_unicode(path), kind, _TYPES[signature & 3], size, written))

    def _discover(self, start: str, since: int) -> None:
        waiting = [start]
        while waiting:
            self._pace()
            folder = waiting.pop()
            if folder in self._listings or (folder and not self._rules.allows(folder, True)):
                continue
            try:
                with os.scandir(os.path.join(self.top, folder)) as entries:
                    waiting.extend(_join(folder, entry.name) for entry in entries if _is_real_folder(entry))
            except OSError:
                if folder:
                    continue
            self._listings[folder] = ("", b"")
            self._unread[folder] = since

    def _status(self, absolute: str) -> os.stat_result | None:
        """None for what is absent, and for what is skipped: devices, pipes and links that lead out."""
        try:
            status = os.lstat(absolute)
        except PermissionError:
            raise
        except OSError:
            return None
        if stat.S_ISLNK(status.st_mode):
            return status if path_below(self.top, os.path.realpath(absolute)) else None
        is_folder = stat.S_ISDIR(status.st_mode) and not _is_junction(status)
        return status if is_folder or stat.S_ISREG(status.st_mode) else None

    def _entries(self, folder: str) -> dict[str, int]:
        names, signatures = self._listings[folder]
        return dict(zip(names.split("/"), array("q", signatures), strict=False))

    def _subfolders(self, folder: str) -> list[str]:
        return [
            _join(folder, name) for name, signature in self._entries(folder).items() if signature == _FOLDER
        ]

    def files(self) -> Iterator[str]:
        """Read what is unread, and name every admitted file."""
        while self._unread:
            self.scan(next(iter(self._unread)))
        for folder in self._listings:
            for name, signature in self._entries(folder).items():
                if signature & 3 == _FILE and self._rules.allows(path := _join(folder, name)):
                    yield path


def _signature(status: os.stat_result) -> int:
    if stat.S_ISDIR(status.st_mode):
        return _FOLDER
    kind = _LINK if stat.S_ISLNK(status.st_mode) else _FILE
    return hash((status.st_size, status.st_mtime_ns, status.st_ino)) & ~3 | kind


def _is_real_folder(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir(follow_symlinks=False):
        return False
    return os.name != "nt" or not _is_junction(entry.stat(follow_symlinks=False))


def _is_junction(status: os.stat_result) -> bool:
    """Windows calls these links folders. The bit marks a reparse point that names another place."""
    return bool(getattr(status, "st_reparse_tag", 0) & 0x20000000)


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _valid_unicode(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "replace")
