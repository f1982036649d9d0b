"""How far a worktree has moved since a checkpoint."""

import hashlib
import os
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from ctx_runtime.model.evidence import Drift
from ctx_runtime.workspace.git import is_object_id, list_from_git, run_git
from ctx_runtime.workspace.path_rules import PathRules, path_below
from ctx_runtime.workspace.stamps import Stamp, is_settled, stamp_of

_LARGEST_COMPARED = 4 << 20
# Windows allows a command line 32,767 characters.
_PATHS_PER_CALL = 100


def measure_drift(
    worktree: str, head: str | None, since: str | None, saved_at: datetime, related_files: Sequence[str]
) -> Drift:
    """Compare the commit and time of a checkpoint with `head` and the files as they are now.

    What two commits say of each other never changes, so `git` runs once for each pair.
    """
    paths = PathRules(worktree).admit(related_files).kept
    since = since if since and is_object_id(since) else None
    ahead, behind = _distance(worktree, since, head, int(saved_at.timestamp())) if head else (0, 0)
    committed = _committed(worktree, since, head, paths) if since and head and since != head else ()
    saved_ns = int(saved_at.timestamp() * 1e9)
    changed = [
        path
        for path in paths
        if any(path in (found, ".") or found.startswith(f"{path}/") for found in committed)
        or _edited(worktree, path, since, saved_ns, paths)
    ]
    return Drift(since, ahead, behind, tuple(changed))


@lru_cache(maxsize=256)
def _distance(worktree: str, since: str | None, head: str, saved_at: int) -> tuple[int | None, int | None]:
    if since == head:
        return 0, 0
    if since is None:
        count = run_git(worktree, "rev-list", "--count", f"--max-age={saved_at}", head, "--")
        return (int(count), 0) if count else (None, None)
    counts = run_git(worktree, "rev-list", "--count", "--left-right", f"{head}...{since}", "--")
    if not counts:
        return None, None
    ahead, behind = counts.split()
    return int(ahead), int(behind)


@lru_cache(maxsize=256)
def _committed(worktree: str, since: str, head: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_ask_about(worktree, ("diff-tree", "-r", "--relative", "--name-only", since, head), paths))


@lru_cache(maxsize=256)
def _objects(worktree: str, commit: str, paths: tuple[str, ...]) -> dict[str, str]:
    entries = (entry.partition("\t") for entry in _ask_about(worktree, ("ls-tree", commit), paths))
    return {path: about.split()[-1] for about, _, path in entries}


def _ask_about(worktree: str, command: tuple[str, ...], paths: tuple[str, ...]) -> list[str]:
    literal = [f":(literal){path}" for path in paths]
    return [
        field
        for start in range(0, len(literal), _PATHS_PER_CALL)
        for field in list_from_git(worktree, *command, "--", *literal[start : start + _PATHS_PER_CALL]) or ()
    ]


def _edited(worktree: str, path: str, since: str | None, saved_ns: int, paths: tuple[str, ...]) -> bool:
    """Written after the checkpoint, and not to what its commit holds. Work in hand then does not count."""
    absolute = os.path.join(worktree, path)
    stamp = stamp_of(absolute)
    if stamp and (max(stamp[:2]) <= saved_ns or not os.path.isfile(absolute)):
        return False
    committed = _objects(worktree, since, paths).get(path) if since else None
    if stamp is None or committed is None:
        return stamp is not None or committed is not None
    if path_below(os.path.realpath(worktree), os.path.realpath(absolute)) != path:
        return False
    compare = _holds if is_settled(stamp) else _holds.__wrapped__
    return not compare(absolute, stamp, committed)


@lru_cache(maxsize=1024)
def _holds(absolute: str, stamp: Stamp, object_id: str) -> bool:
    """Hashed here, since `git diff` would run the repository's filter programs."""
    if stamp[2] > _LARGEST_COMPARED:
        return False
    try:
        with open(absolute, "rb") as file:
            data = file.read()
    except OSError:
        return False
    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form), usedforsecurity=False).hexdigest()
        == object_id
        for form in (data, data.replace(b"\r\n", b"\n"))
    )
