"""Find the new name of a file that is gone, whether or not the rename has been staged or committed."""

import os
import posixpath
import time
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from attrs import frozen

from ctx_runtime.base.system import stamp_if_reachable, stamp_parts
from ctx_runtime.workspace.git import find_repository, is_object_id, list_from_git
from ctx_runtime.workspace.path_rules import path_below

# Candidates have to be read, so only this many of each kind are offered, the newest first.
_CANDIDATES = 100

# No stat tells that an untracked file has appeared, and a listing costs time in proportion to the tree.
# So it is reused for a time in that proportion: 1 ms in a tree of ten files, 10 s in one of 100,000.
_REUSE_SECONDS_PER_FILE = 1e-4
_INDEX_BYTES_PER_FILE = 100


class _Files:
    def __init__(self, top: str, paths: Iterable[str]) -> None:
        self._top = top
        self.paths = sorted(paths)

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    @cached_property
    def newest(self) -> list[str]:
        # A rename keeps a file's modification time and renews its change time.
        def changed_at(path: str) -> int:
            stamp = stamp_if_reachable(os.path.join(self._top, path))
            return stamp_parts(stamp)[2] if stamp else 0

        return sorted(self.paths, key=changed_at, reverse=True)[:_CANDIDATES]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.paths:
            by_name.setdefault(posixpath.basename(path), []).append(path)
        return by_name


@frozen
class _Since:
    renamed: dict[str, str]
    added: _Files


_listings: dict[tuple[str, bool], tuple[float, str | None, _Files]] = {}


class RenameSearch:
    """Serves one request. Nothing is asked of Git until a file is found missing."""

    def __init__(self, worktree: str) -> None:
        self._worktree = worktree
        self._listed: dict[tuple[str, bool], _Files] = {}

    def known_to_git(self, path: str, commit: str | None) -> str | None:
        """The new name that Git gives to a file of `commit`, even if the file was also edited."""
        since = self._since(commit)
        return since.renamed.get(path) if since else None

    def candidates(self, path: str, commit: str | None) -> Iterator[str]:
        """Likeliest first. Where history allows, only new files: an old twin is not a rename."""
        owner = find_repository(os.path.dirname(os.path.join(self._worktree, path)))
        submodule = owner and path_below(self._worktree, owner.top)
        prefix = f"{submodule}/" if submodule and submodule != "." else ""
        since = None if prefix else self._since(commit)
        listing = self._listing(os.path.join(self._worktree, prefix), untracked_only=since is not None)
        groups = [since.added, listing] if since else [listing]
        namesakes = [found for files in groups for found in files.named(posixpath.basename(path))]
        parts = set(path.split("/"))
        namesakes.sort(key=lambda found: -len(parts.intersection(found.split("/"))))
        for found in namesakes[:_CANDIDATES]:
            yield prefix + found
        for files in groups:
            for found in files.newest:
                yield prefix + found

    def named(self, name: str) -> list[str]:
        """Every file of the worktree that has this base name."""
        return self._listing(os.path.join(self._worktree, ""), untracked_only=False).named(name)

    @property
    def tree_size(self) -> int:
        """Roughly how many files Git tracks."""
        return stamp_parts(self._index)[0] // _INDEX_BYTES_PER_FILE if self._index else 0

    @property
    def reuse_seconds(self) -> float:
        return self.tree_size * _REUSE_SECONDS_PER_FILE

    @cached_property
    def _index(self) -> str | None:
        repository = find_repository(self._worktree)
        return stamp_if_reachable(repository.index_file) if repository else None

    def _since(self, commit: str | None) -> _Since | None:
        if self._index is None or commit is None or not is_object_id(commit):
            return None
        return _staged_since(self._worktree, commit, self._index)

    def _listing(self, top: str, untracked_only: bool) -> _Files:
        key = (top, untracked_only)
        if key not in self._listed:
            until, index, files = _listings.get(key, (0.0, None, None))
            if files is None or index != self._index or time.monotonic() > until:
                files = _Files(top, _list_files(top, untracked_only))
                size = max(len(files.paths), self.tree_size)
                _listings[key] = (time.monotonic() + size * _REUSE_SECONDS_PER_FILE, self._index, files)
            self._listed[key] = files
        return self._listed[key]


def _list_files(top: str, untracked_only: bool) -> Iterable[str]:
    which = ["--others"] if untracked_only else ["--others", "--cached"]
    if (
        find_repository(top)
        and (paths := list_from_git(top, "ls-files", *which, "--exclude-standard")) is not None
    ):
        return paths
    from ctx_runtime.workspace.file_tree import FileTree

    return FileTree(top).files()


@lru_cache(maxsize=64)
def _staged_since(worktree: str, commit: str, index: str) -> _Since | None:
    """None if Git no longer has the commit. `index` only keys the cache."""
    options = ("--cached", "--relative", "--find-renames", "--name-status", "--diff-filter=AR")
    fields = list_from_git(worktree, "diff-index", *options, commit, "--")
    if fields is None:
        return None
    renamed, added = {}, []
    words = iter(fields)
    for status in words:
        path = next(words)
        if status.startswith("R"):
            renamed[path] = next(words)
        added.append(renamed.get(path, path))
    return _Since(renamed, _Files(worktree, added))
