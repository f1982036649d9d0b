"""How far a worktree has moved since a checkpoint."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache

from ctx_runtime.model.evidence import Drift
from ctx_runtime.workspace.evidence import Evidence
from ctx_runtime.workspace.git import is_object_id, list_from_git, run_git
from ctx_runtime.workspace.path_rules import PathRules, with_parents

# Windows allows a command line 32,767 characters.
_PATHS_PER_CALL = 100


def file_digests(worktree: str, paths: Sequence[str]) -> dict[str, str | None]:
    """What a checkpoint keeps of its related files. A folder or an absent file has None."""
    evidence = Evidence(worktree)
    return {path: evidence.digest(path) for path in paths}


def measure_drift(
    worktree: str,
    head: str | None,
    since: str | None,
    saved_at: datetime,
    related_files: Sequence[str],
    digests: Mapping[str, str | None] | None = None,
) -> Drift:
    """Compare a checkpoint with `head` and the files as they are now.

    A file is judged by its digest, so work in hand at the checkpoint is no drift and an uncommitted edit
    is. Where there is none, for a folder or in a Snapshot by the TypeScript tool, the commits decide.
    """
    digests = digests or {}
    since = since if since and is_object_id(since) else None
    ahead, behind = _distance(worktree, since, head, saved_at) if head and head != since else (0, 0)
    paths = PathRules(worktree).admit(related_files).kept
    now = file_digests(worktree, [path for path in paths if path in digests])
    changed = {path for path, digest in now.items() if digest != digests[path]}
    unhashed = tuple(path for path in paths if digests.get(path) is None)
    if since and head and since != head and unhashed:
        changed |= _committed(worktree, since, head, unhashed)
    return Drift(since, ahead, behind, tuple(path for path in paths if path in changed))


# What two commits say of each other never changes, so `git` runs once for each pair.
@lru_cache(maxsize=256)
def _distance(
    worktree: str, since: str | None, head: str, saved_at: datetime
) -> tuple[int | None, int | None]:
    if since is None:
        count = run_git(worktree, "rev-list", "--count", f"--max-age={int(saved_at.timestamp())}", head, "--")
        return (int(count), 0) if count else (None, None)
    counts = run_git(worktree, "rev-list", "--count", "--left-right", f"{head}...{since}", "--")
    if not counts:
        return None, None
    ahead, behind = counts.split()
    return int(ahead), int(behind)


@lru_cache(maxsize=256)
def _committed(worktree: str, since: str, head: str, paths: tuple[str, ...]) -> frozenset[str]:
    command = ("diff-tree", "-r", "--relative", "--name-only", since, head, "--")
    touched: set[str] = set()
    for start in range(0, len(paths), _PATHS_PER_CALL):
        literal = [f":(literal){path}" for path in paths[start : start + _PATHS_PER_CALL]]
        for found in list_from_git(worktree, *command, *literal) or ():
            touched.update(path or "." for path in with_parents(found))
    return frozenset(touched.intersection(paths))
