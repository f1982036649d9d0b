"""Tell from the local refs whether the branch of a task was merged or deleted since the task was saved.

A branch is merged when a trunk has all of its work: as the same commits, as commits with the same changes
(a rebase), or as one commit with their sum (a squash). That alone would be true of every new branch, which
has no work yet. So a checkpoint notes where the trunks stood, and a branch counts only if they lacked its
work then. While no trunk has moved, the answer costs no `git` process.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from ctx_runtime.base.clock import epoch_ms
from ctx_runtime.model.context import Context
from ctx_runtime.workspace.git import (
    Repository,
    default_branch,
    find_repository,
    is_object_id,
    list_from_git,
    read_refs,
    run_git,
)

Ending = Literal["merged", "deleted"]

_USUAL_TRUNKS = ("main", "master", "trunk", "develop")
_PLACES = ("refs/heads/", "refs/remotes/origin/", "refs/remotes/upstream/")
# A squash is looked for in this many files of the branch, and in this many of the commits that touch them.
_MOST_FILES, _MOST_COMMITS = 100, 200
_PATCH = ("--patch", "--unified=0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_REFLOG_ENTRY = re.compile(r"@\{(\d+)\} (.*)")
_OWN_WORK = ("commit", "cherry-pick", "revert", "am")
_RENAMED = re.compile(r"Branch: renamed refs/heads/(\S+) to ", re.IGNORECASE)


def trunk_commits(worktree: str, branch: str | None) -> tuple[str, ...]:
    """Where each trunk stands, local or fetched. Empty for a trunk itself, which is merged into nothing."""
    repository = find_repository(worktree)
    return _trunks(repository, branch) if repository and branch else ()


def ending_of(worktree: str, context: Context) -> Ending | None:
    if not (context.branch and (repository := find_repository(worktree))):
        return None
    saved = context.commit if is_object_id(context.commit or "") else None
    if (tip := _tip(repository, context.branch)) is None:
        # A task that was imported names a branch which this repository never had.
        return "deleted" if saved and _exists(repository.top, saved) else None
    before = tuple(filter(is_object_id, context.trunk_commits))
    moved = tuple(trunk for trunk in _trunks(repository, context.branch) if trunk not in before)
    top = repository.top
    if not _any_has(top, moved, tip) or _any_has(top, before, tip):
        return None
    # A branch that only caught up with the trunk is its ancestor too.
    if any(_is_ancestor(top, tip, trunk) for trunk in moved):
        had_work = bool(before and saved and not _any_has(top, before, saved))
        since = epoch_ms(context.updated_at) // 1000 if before else 0
        log = _reflog(top, context.branch, tip)
        if not (had_work or any(at >= since and action.startswith(_OWN_WORK) for at, action in log)):
            return None
    return "merged"


def former_names(worktree: str, branch: str | None, tip: str | None) -> list[str]:
    """What the branch was called before it was renamed, unless another has that name now."""
    if not (branch and tip and (repository := find_repository(worktree))):
        return []
    renames = (_RENAMED.match(action) for _, action in _reflog(repository.top, branch, tip))
    return [found[1] for found in renames if found and _tip(repository, found[1]) is None]


def _tip(repository: Repository, branch: str) -> str | None:
    return next(iter(read_refs(repository, [f"refs/heads/{branch}"])), None)


def _trunks(repository: Repository, branch: str) -> tuple[str, ...]:
    names = {*_USUAL_TRUNKS, *filter(None, [default_branch(repository)])}
    refs = [] if branch in names else [place + name for place in _PLACES for name in names]
    return tuple(sorted(set(read_refs(repository, refs))))


def _any_has(top: str, trunks: Sequence[str], tip: str) -> bool:
    return any(_has_work(top, trunk, tip) for trunk in trunks)


# What two commits say of each other never changes, so `git` runs once for each pair.
@lru_cache(maxsize=1024)
def _has_work(top: str, trunk: str, tip: str) -> bool:
    if (base := _merge_base(top, trunk, tip)) in (tip, trunk, None):
        return base == tip
    unpicked = ("rev-list", "--count", "--no-merges", "--cherry-pick", "--right-only", f"{trunk}...{tip}")
    return run_git(top, *unpicked, "--") == "0\n" or _is_squashed(top, trunk, tip, str(base))


def _is_squashed(top: str, trunk: str, tip: str, base: str) -> bool:
    changed = list_from_git(top, "diff-tree", "-r", "--name-only", "--no-renames", base, tip) or []
    paths = [f":(literal){path}" for path in changed[:_MOST_FILES]]
    whole = run_git(top, "diff-tree", "-r", *_PATCH, base, tip, "--", *paths) if paths else None
    if not whole:
        return False
    listing = ("log", "--format=%x00", "--no-merges", f"--max-count={_MOST_COMMITS}", f"{base}..{trunk}")
    commits = run_git(top, *listing, *_PATCH, "--src-prefix=a/", "--dst-prefix=b/", "--", *paths) or ""
    return _changes(whole) in map(_changes, commits.split("\0"))


def _changes(patch: str) -> list[str]:
    """Without line numbers and hashes, which differ where the trunk has changed the same file."""
    return [line for line in patch.split("\n") if line.startswith(("+", "-", "diff "))]


def _is_ancestor(top: str, commit: str, of: str) -> bool:
    return _merge_base(top, of, commit) == commit


@lru_cache(maxsize=1024)
def _merge_base(top: str, one: str, other: str) -> str | None:
    return one if one == other else (run_git(top, "merge-base", one, other) or "").strip() or None


@lru_cache(maxsize=1024)
def _exists(top: str, commit: str) -> bool:
    return run_git(top, "cat-file", "-e", commit) is not None


@lru_cache(maxsize=256)
def _reflog(top: str, branch: str, tip: str) -> list[tuple[int, str]]:
    """The time and the action of each move of the branch. `tip` only keeps the cache current."""
    listing = ("log", "--walk-reflogs", "--date=unix", "--format=%gd %gs", f"refs/heads/{branch}", "--")
    return [(int(at), action) for at, action in _REFLOG_ENTRY.findall(run_git(top, *listing) or "")]
