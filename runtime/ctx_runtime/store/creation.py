"""Create a store, or start a journal in one that the TypeScript tool made."""

import os

from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.system import create_file, list_folder, make_folder, make_private_folder, replace_file
from ctx_runtime.base.version import STORE_FORMAT
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.identity import StoreIdentity, read_identity
from ctx_runtime.store.v1 import file_format
from ctx_runtime.workspace.layout import Layout

V1_NAMES = ("manifest.json", "index.json", "knowledge.json", "deadends.json", "notes.json", "contexts")
OWN_NAMES = ("uses.json", "focus.json", "journal", "cache", "run", "aside")
GITIGNORE_HEAD = "# The files of ctx. Only config.toml is meant for Git.\n"


def initialize(layout: Layout) -> bool:
    """Make a store that is ready for use. Returns False, changing nothing, if there is one."""
    if layout.initialized:
        read_identity(layout)
        return False
    # `run` is made first, so that a second `init` can tell our half-made store from foreign files.
    taken = set(list_folder(layout.folder))
    if "run" not in taken and (clashes := sorted(taken.intersection(V1_NAMES + OWN_NAMES))):
        raise InvalidRequest(
            f"{layout.folder} has no manifest.json but holds {', '.join(clashes)}, which ctx would write; "
            "move that away, or restore the manifest"
        )
    make_folder(layout.folder)
    make_private_folder(layout.run)
    _ignore_in_git(layout, (*V1_NAMES, "locks", *OWN_NAMES))
    for folder in ("contexts", "locks"):
        make_folder(layout.path(folder))
    at = clock.now()
    create_file(layout.path("index.json"), file_format.context_index([], at))
    _create_identity(layout, at)
    create_file(layout.manifest, file_format.manifest(layout.root, {"initializedAt": at}))
    return True


def adopt(layout: Layout) -> None:
    """Back up the v1 files and start an empty journal beside them. The caller holds the writer lock."""
    at = clock.now()
    make_private_folder(layout.quarantine)
    backup = os.path.join(layout.quarantine, "before-migration-" + at.replace(":", ""))
    make_folder(backup)
    for name in set(list_folder(layout.folder)).intersection(V1_NAMES):
        _copy_durably(layout.path(name), os.path.join(backup, name))
    # Users of the TypeScript tool may keep the v1 files in Git, so those stay visible.
    _ignore_in_git(layout, OWN_NAMES)
    _create_identity(layout, at)


def _copy_durably(source: str, target: str) -> None:
    if os.path.isfile(source):
        with open(source, "rb") as file:
            replace_file(target, file)
    elif not os.path.islink(source):
        make_folder(target)
        for name in list_folder(source):
            _copy_durably(os.path.join(source, name), os.path.join(target, name))


def _create_identity(layout: Layout, at: str) -> None:
    make_private_folder(layout.journal)
    identity = StoreIdentity(STORE_FORMAT, os.urandom(8).hex(), at)
    create_file(layout.identity, indented_json(to_json(identity)) + b"\n")


def _ignore_in_git(layout: Layout, names: tuple[str, ...]) -> None:
    rules = "".join(f"/{name}\n" for name in (".gitignore", *names, "*.json.*.tmp"))
    create_file(layout.path(".gitignore"), (GITIGNORE_HEAD + rules).encode())
