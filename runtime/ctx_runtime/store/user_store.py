"""Read-only access from a project to the user's store, which holds the Memory shared by all projects.

Asking that store's service would add a connection to every prompt. So its files are loaded into an index in
memory, together with `USER.md`, and a few stats tell when that copy must be loaded again.
"""

import logging
import os
import weakref
from functools import lru_cache

from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.system import file_stamp, list_folder
from ctx_runtime.model.events import stored
from ctx_runtime.model.memory import Memory
from ctx_runtime.store.home import home, is_user_store, user_layout
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.profile import profile_memories, profile_path
from ctx_runtime.store.project import Project
from ctx_runtime.store.v1.fallback import open_fallback
from ctx_runtime.workspace.layout import Layout

log = logging.getLogger(__name__)

# One copy for each Reader, since a Reader is used by one thread at a time.
_copies: weakref.WeakKeyDictionary[Reader, tuple[object, Reader | None]] = weakref.WeakKeyDictionary()


def user_store(store: Reader) -> Reader | None:
    """None if it holds nothing, cannot be read, or is `store` itself. It is loaded again when it changes."""
    layout = _layout_in(home())
    try:
        if (stamp := _stamp(layout)) is None:
            return None
    except OSError:
        return None
    if store not in _copies or _copies[store][0] != stamp:
        _copies[store] = stamp, None if is_user_store(store.root) else _load(layout)
    return _copies[store][1]


def stores_seen_from(store: Reader) -> list[Reader]:
    """The store, and then the user's if that holds anything."""
    return [store, *filter(None, [user_store(store)])]


@lru_cache(maxsize=4)
def _layout_in(user_folder: str) -> Layout:
    """Every prompt asks for it. The folder is the key, since the environment can move it."""
    return user_layout()


def _stamp(layout: Layout) -> list[str | None] | None:
    folder = layout.path("journal/records")
    profile = file_stamp(profile_path())
    if not (segments := [name for name in list_folder(folder) if name.endswith(".jsonl")]):
        return [profile] if profile else None
    paths = (os.path.join(folder, segments[-1]), layout.path("knowledge.json"), layout.path("deadends.json"))
    return [profile, *map(file_stamp, paths)]


def _load(layout: Layout) -> Reader | None:
    try:
        if layout.initialized:
            copy = open_fallback(layout, "it is the user's store, read from a project")
        else:
            copy = Index.in_memory(Project(layout, "v1-fallback"))
        for memory in profile_memories():
            copy.apply(stored("learned", memory), 0, "")
    except (CtxError, OSError) as error:
        log.warning("the user's Memory is left out: %s", error)
        return None
    weakref.finalize(copy, copy.db.close)
    return copy


def unfiltered_anywhere(store: Reader, memory_id: str) -> Memory | None:
    """In the store, or else in the user's, whether or not the caller may see it."""
    if memory := store.unfiltered_memory(memory_id):
        return memory
    return users.unfiltered_memory(memory_id) if (users := user_store(store)) else None
