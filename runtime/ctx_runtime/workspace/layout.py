"""Where a project's store is, and where each thing lives in it.

Hooks import this on every prompt, so it imports nothing that the interpreter has not loaded already.
"""

from __future__ import annotations

import os

from ctx_runtime.base.errors import InvalidRequest, NotInitialized

STORE_FOLDER = ".context"


class Layout:
    def __init__(self, root: str) -> None:
        self.root = root
        self.folder = os.path.join(root, STORE_FOLDER)
        self.manifest = self.path("manifest.json")
        self.config = self.path("config.toml")
        self.journal = self.path("journal")
        self.identity = self.path("journal/store.json")
        self.cache = self.path("cache")
        self.index = self.path("cache/index.sqlite")
        self.watchlist = self.path("cache/watchlist.json")
        self.findings = self.path("cache/findings")
        self.quarantine = self.path("aside")
        self.run = self.path("run")
        self.lock = self.path("run/writer.lock")
        self.lease = self.path("run/lease.json")
        self.log = self.path("run/service.log")
        self.inbox = self.path("run/inbox")
        self.kept_rules = self.path("run/contextignored")
        self.missed_starts = self.path("run/missed-starts")
        self.waking = self.path("run/waking")
        self.disabled = self.path("run/disabled")

    def path(self, relative: str) -> str:
        return self.folder + os.sep + relative.replace("/", os.sep)

    @property
    def initialized(self) -> bool:
        return os.path.exists(self.manifest) or self.migrated

    @property
    def migrated(self) -> bool:
        """False for a store that only the TypeScript tool has written."""
        return os.path.exists(self.identity)

    @property
    def enabled(self) -> bool:
        return not os.path.exists(self.disabled)

    def require(self) -> None:
        if not self.initialized:
            raise NotInitialized(
                f"no ctx store at {self.root}; run `ctx init` there, or `ctx setup` to connect agents too"
            )


class Place:
    """A caller's position: its folder, its checkout of the project, and the project's store."""

    def __init__(self, root: str, worktree: str, cwd: str) -> None:
        self.layout = Layout(root)
        self.worktree = worktree
        self.cwd = cwd


def locate(path: str | os.PathLike[str] | None = None) -> Place:
    """Find the nearest store, up to the Git top level; a linked worktree uses its repository's.

    Where there is none, the result names the folder in which `init` would make one.
    """
    start = start_folder(path)
    climbed = []
    folder = start
    while True:
        if Layout(folder).initialized:
            return Place(folder, folder, start)
        climbed.append(folder)
        if os.path.exists(os.path.join(folder, ".git")):
            break
        if folder == os.path.dirname(folder):
            return Place(start, start, start)
        folder = os.path.dirname(folder)
    main = _main_worktree(folder)
    for own in climbed:
        shared = os.path.normpath(os.path.join(main, os.path.relpath(own, folder)))
        if Layout(shared).initialized:
            return Place(shared, own, start)
    return Place(main, folder, start)


def start_folder(path: str | os.PathLike[str] | None) -> str:
    try:
        start = os.path.realpath(os.path.expanduser(path or "."), strict=True)
    except (OSError, ValueError):
        raise InvalidRequest(f"no such folder: {os.fspath(path or 'the working directory')}") from None
    return start if os.path.isdir(start) else os.path.dirname(start)


def linked_worktrees(root: str) -> list[str]:
    """The folders that correspond to `root` in each linked worktree of its repository."""
    top = root
    while not os.path.exists(os.path.join(top, ".git")) and top != os.path.dirname(top):
        top = os.path.dirname(top)
    if os.path.isfile(os.path.join(root, "HEAD")):
        top, registry = root, os.path.join(root, "worktrees")
    else:
        registry = os.path.join(top, ".git", "worktrees")
    try:
        links = [_pointer(os.path.join(registry, name, "gitdir")) for name in sorted(os.listdir(registry))]
    except OSError:
        return []
    inside = os.path.relpath(root, top)
    folders = (os.path.normpath(os.path.join(os.path.dirname(link), inside)) for link in links if link)
    return [folder for folder in folders if os.path.isdir(folder)]


def _main_worktree(top: str) -> str:
    """The checkout that a linked worktree belongs to, or the repository itself if that is bare."""
    git_dir = _pointer(os.path.join(top, ".git"))
    common = git_dir and _pointer(os.path.join(git_dir, "commondir"))
    if not common:
        return top
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def git_pointer(path: str) -> str | None:
    """Read one of the one-line files in which Git names another folder."""
    try:
        with open(path, "rb") as file:
            target = os.fsdecode(file.readline(4096).removeprefix(b"gitdir:").strip())
    except (OSError, ValueError):
        return None
    return os.path.join(os.path.dirname(path), target) if target and "\0" not in target else None


def _pointer(path: str) -> str | None:
    return (target := git_pointer(path)) and os.path.realpath(target)
