"""The files that the caller is working on, and whether a Memory is about one of them."""

import posixpath
from collections.abc import Collection, Iterable

from ctx_runtime.model.activity import FILES_CHANGED, FileActivity
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import from_json
from ctx_runtime.model.identity import path_id
from ctx_runtime.model.memory import Memory
from ctx_runtime.store.index.reader import Reader

_RECENT_EVENTS = 5
_MOST_FILES = 50


def overlap(a: str, b: str) -> bool:
    """Whether two project paths are the same, or one holds the other."""
    return "." in (a, b) or f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


def files_in_play(store: Reader, caller: Caller, named: Iterable[str], *, recent: bool) -> list[str]:
    """The named paths, followed if `recent` by those that changed lately in the caller's worktree."""
    paths = list(named)
    if recent:
        for event in store.activity(FILES_CHANGED, path_id(caller.worktree), limit=_RECENT_EVENTS):
            paths += from_json(event.body, FileActivity).paths
    return [path for path in dict.fromkeys(paths) if path != "."][:_MOST_FILES]


def file_concerned(memory: Memory, files: Collection[str]) -> str | None:
    """The first of the files that the Memory applies to, cites as evidence, or mentions."""
    if not files:
        return None
    tied = [path for path in memory.applies.paths if path != "."] + [*memory.anchored_paths]
    words = " ".join((memory.text, *memory.evidence))
    for path in files:
        name = posixpath.basename(path)
        if any(overlap(path, other) for other in tied) or (name if "." in name else f"{path}/") in words:
            return path
    return None
