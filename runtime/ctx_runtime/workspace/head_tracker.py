"""Notice when a worktree's HEAD moves, and say what moved it."""

import os
import re
from typing import Literal

from ctx_runtime.base.system import is_settled, stamp_if_reachable
from ctx_runtime.model.activity import Head, HeadMoved
from ctx_runtime.workspace.git import Repository, find_repository, head_of, operation_in_progress, run_git

# The reflog's words up to the colon name the command; the user's own message follows them.
_REBASED = re.compile(r"rebase|pull[^:]*\((finish|start|pick)\)")
_MERGED = re.compile(r"merge|pull|commit \(merge\)")


class HeadTracker:
    """While HEAD stays, a poll costs a few stats. `git` runs to name the cause of a move."""

    def __init__(self, worktree: str) -> None:
        self._worktree = worktree
        self._head: Head | None = None
        self._repository: Repository | None = None
        self._stamps: list[str | None] | None = None

    def look(self) -> HeadMoved | None:
        """The move since the last look. The first look finds none."""
        if self._repository and self._stamps == self._stamp(self._repository):
            return None
        if not os.path.isdir(self._worktree):
            return None
        repository = self._repository = find_repository(self._worktree)
        stamps = self._stamp(repository) if repository else []
        self._stamps = stamps if all(is_settled(stamp) for stamp in stamps if stamp) else None
        before, after = self._head, head_of(repository) if repository else Head()
        self._head = after
        if before is None or before == after:
            return None
        return HeadMoved(self._worktree, before, after, _cause(repository, before, after))

    def _stamp(self, repository: Repository) -> list[str | None]:
        own, common = repository.git_dir, repository.common_dir
        paths = [f"{own}/HEAD", f"{own}/reftable", f"{common}/packed-refs", f"{common}/reftable"]
        if self._head and self._head.branch:
            paths.append(f"{common}/refs/heads/{self._head.branch}")
        return [stamp_if_reachable(path) for path in paths]


def _cause(
    repository: Repository | None, before: Head, after: Head
) -> Literal["branch", "commit", "merge", "rebase"]:
    if repository is None or before.branch != after.branch:
        return "branch"
    if operation := operation_in_progress(repository):
        return operation
    action = run_git(repository.top, "log", "--walk-reflogs", "-1", "--format=%gs", "HEAD", "--") or ""
    if _REBASED.match(action):
        return "rebase"
    if _MERGED.match(action):
        return "merge"
    return "branch" if action.startswith("checkout") else "commit"
