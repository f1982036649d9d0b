"""The system's change notifications for a set of folders, reduced to hints of where to scan."""

import os
import sys
from collections.abc import Callable, Collection, Generator, Set

from attrs import Factory, define

from ctx_runtime.workspace.path_rules import path_below

# Linux needs a watch for each folder, so ignored ones are left out. Elsewhere one watch covers a tree.
WATCH_EACH_FOLDER = sys.platform == "linux"

_SHARD_FOLDERS = 500
_ATTEMPTS = 20
_MODIFIED = 2


class CannotWatch(Exception):
    """The system has no more watches to give. The message says so in a user's words."""


@define
class ChangeHints:
    names: dict[str, set[str]] = Factory(dict)
    """For each folder, the entries that may have changed."""
    replaced: set[str] = Factory(set)
    """Folders that may now be other folders of the same name, which the old watch does not cover."""
    count: int = 0


@define(eq=False)
class _Shard:
    folders: frozenset[str]
    batches: Generator[Set[tuple[int, str]], None, None]
    # The first batch, which had to be taken to start the watches.
    unread: Set[tuple[int, str]]


class FolderWatches:
    """watchfiles cannot add a watch to a notifier, so folders are kept in shards that are replaced whole.

    Each shard is a `watchfiles.watch` generator that waits a millisecond at most, so that one thread can
    serve them all. A generator sets its watches only when its first batch is taken, so that is done at once.
    """

    def __init__(self, top: str, pace: Callable[[], None]) -> None:
        self._top = top
        self._pace = pace
        self._shards: list[_Shard] = []
        self._retiring: list[_Shard] = []

    @property
    def shards(self) -> int:
        return len(self._shards)

    def cover(self, folders: Set[str], renew: Set[str] = frozenset()) -> None:
        """Watch exactly `folders`, and those in `renew` afresh. Raises CannotWatch."""
        if not WATCH_EACH_FOLDER:
            folders = {""}
        kept = [s for s in self._shards if s.folders <= folders and s.folders.isdisjoint(renew)]
        missing = set(folders).difference(*(shard.folders for shard in kept))
        smallest = min(kept, key=lambda shard: len(shard.folders), default=None)
        if missing and smallest and len(smallest.folders) + len(missing) % _SHARD_FOLDERS <= _SHARD_FOLDERS:
            kept.remove(smallest)
            missing |= smallest.folders
        # A replaced shard runs on until its last events are collected, so that there is no gap.
        self._retiring += [shard for shard in self._shards if shard not in kept]
        self._shards = kept
        ordered = sorted(missing)
        for start in range(0, len(ordered), _SHARD_FOLDERS):
            part = ordered[start : start + _SHARD_FOLDERS]
            self._shards.append(self._start(part))
            self._pace()

    def collect(self, folders: Set[str], hints: ChangeHints) -> bool:
        """Add what has happened in `folders` to `hints`, and say whether anything had."""
        before = hints.count
        for shard in (*self._retiring, *self._shards):
            try:
                events, shard.unread = next(shard.batches) | shard.unread, set()
            except (OSError, RuntimeError, StopIteration):
                # One name that is not Unicode is enough to put a notifier out of action for good.
                hints.replaced |= shard.folders
                hints.count += 1
                continue
            for kind, absolute in events:
                self._pace()
                self._note(kind, path_below(self._top, absolute), folders, hints)
        while self._retiring:
            self._retiring.pop().batches.close()
        return hints.count > before

    def close(self) -> None:
        for shard in (*self._retiring, *self._shards):
            shard.batches.close()
        self._retiring, self._shards = [], []

    def _note(self, kind: int, path: str | None, folders: Set[str], hints: ChangeHints) -> None:
        if path is None:
            return
        if path == ".":
            if kind != _MODIFIED:
                hints.replaced.add("")
            return
        folder, _, name = path.rpartition("/")
        if folder in folders:
            hints.count += 1
            hints.names.setdefault(folder, set()).add(name)
            # Windows calls a folder modified whenever a file in it is; Linux, when its mode changes.
            if path in folders and (WATCH_EACH_FOLDER or kind != _MODIFIED):
                hints.replaced.add(path)

    def _start(self, folders: Collection[str]) -> _Shard:
        import watchfiles

        paths = [os.path.normpath(os.path.join(self._top, folder)) for folder in folders]
        for _ in range(_ATTEMPTS):
            paths = [path for path in paths if os.access(path, os.R_OK)]
            batches = watchfiles.watch(
                *paths,
                watch_filter=None,
                debounce=1,
                step=1,
                rust_timeout=1,
                yield_on_timeout=True,
                debug=False,
                force_polling=False,
                recursive=not WATCH_EACH_FOLDER,
                # Asked to ignore denied folders, watchfiles would also hide that watches have run out.
                ignore_permission_denied=False,
            )
            try:
                return _Shard(frozenset(folders), batches, next(batches))
            except (FileNotFoundError, PermissionError):
                self._pace()
            except UnicodeError as error:
                raise CannotWatch("a folder's name is not valid Unicode; rename or ignore it") from error
            except (OSError, RuntimeError) as error:
                raise CannotWatch(_explain(error)) from error
        raise CannotWatch("folders kept vanishing, or were refused, while their watches were being set")


def _explain(error: Exception) -> str:
    for sign, limit in (("watch limit", "watches"), ("Too many open files", "instances")):
        if sign in str(error) and sys.platform == "linux":
            return f"the kernel is out of inotify {limit}; raise fs.inotify.max_user_{limit}"
    return f"the system refused to watch the project: {error}"
