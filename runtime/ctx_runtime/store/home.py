"""The user's own folder: settings, consent, backups and models, shared by all projects."""

import glob
import os
from functools import lru_cache

from ctx_runtime.base.system import list_folder, make_folder, read_file, replace_file
from ctx_runtime.model.identity import path_id
from ctx_runtime.workspace.layout import Layout, Place

LOST_STORE = "the store at {} is gone, as after `git clean -xfd`; `ctx restore` brings it back"


def home() -> str:
    if chosen := os.environ.get("CTX_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_data_dir("fluffy-context", appauthor=False)


def user_layout() -> Layout:
    """The user's store. It has a project's format, and a service like any project's."""
    return Layout(os.path.join(home(), "user"))


def user_place() -> Place:
    root = user_layout().root
    return Place(root, root, root)


def project_folder(root: str, store_id: str) -> str:
    """What the user keeps about one project. Neither a clone nor a copy of it has the same folder."""
    return os.path.join(home(), "projects", f"{path_id(root)}-{store_id}")


def has_lost_its_store(layout: Layout) -> bool:
    """Whether there is no store here, and one that was here has left a backup. `ctx purge` leaves none."""
    if layout.initialized:
        return False
    projects, prefix = os.path.split(project_folder(layout.root, ""))
    earlier = (name for name in list_folder(projects) if name.startswith(prefix))
    return any(os.path.isdir(os.path.join(projects, name, "backup")) for name in earlier)


def folders_of_store(store_id: str) -> list[str]:
    """The `project_folder` of each path at which the store, or a copy of it, has been used."""
    return sorted(glob.glob(os.path.join(glob.escape(home()), "projects", f"*-{store_id}")))


def registration(root: str) -> str:
    return os.path.join(home(), "known", path_id(root))


def register_project(root: str) -> None:
    """Note that the user has a store here. Best effort: a sandbox may not reach the user's folder."""
    path = registration(root)
    try:
        if not os.path.exists(path) and not is_user_store(root):
            make_folder(os.path.dirname(path), 0o700)
            replace_file(path, [os.fsencode(root)], mode=0o600, durable=False)
    except OSError:
        return


def known_projects() -> list[str]:
    """The roots of the stores that the user has made or migrated, and that are still there."""
    folder = os.path.join(home(), "known")
    roots = (os.fsdecode(read_file(os.path.join(folder, name)) or b"") for name in list_folder(folder))
    return sorted({root for root in roots if root and Layout(root).migrated})


def is_user_store(root: str) -> bool:
    return _is_in(root, home())


@lru_cache(maxsize=16)
def _is_in(root: str, home_folder: str) -> bool:
    """Every prompt asks. The home folder is part of the key, since the environment can move it."""
    return os.path.realpath(root) == os.path.realpath(os.path.join(home_folder, "user"))
