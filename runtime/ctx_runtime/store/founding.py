"""Bringing a store into being: `init`, and adopting one that the TypeScript tool made."""

import json
import os

from attrs import frozen

from ctx_runtime.errors import InvalidRequest, StoreDamaged, Unavailable
from ctx_runtime.model import clock
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.saved_text import read_saved
from ctx_runtime.store import v1_format
from ctx_runtime.store.layout import Layout
from ctx_runtime.system import list_folder, make_folder, replace_file
from ctx_runtime.version import STORE_FORMAT

V1_NAMES = ("manifest.json", "index.json", "knowledge.json", "deadends.json", "notes.json", "contexts")
OWN_NAMES = ("uses.json", "focus.json", "journal", "cache", "run", "aside")
GITIGNORE_HEAD = "# The files of ctx. Only config.toml is meant for Git.\n"


@frozen
class StoreIdentity:
    format_version: int
    store_id: str
    created_at: str


def read_identity(layout: Layout) -> StoreIdentity | None:
    """None for a store that has not been migrated. One of a newer format is refused."""
    try:
        data = json.loads(read_saved(layout.identity))
        version = data.get("formatVersion") if isinstance(data, dict) else None
        if isinstance(version, int) and version > STORE_FORMAT:
            raise newer_format(layout.identity, version)
        identity = from_json(data, StoreIdentity)
        if not identity.store_id.isalnum():
            raise ValueError("storeId may hold only letters and digits")
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise StoreDamaged(f"{layout.identity} is unreadable ({error}); delete it to get a new one") from None
    return identity


def newer_format(path: str, version: object) -> Unavailable:
    return Unavailable(f"{path} has format version {version}, which is newer than this ctx; upgrade ctx")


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
    _create(layout.path("index.json"), v1_format.context_index([], at))
    _create_identity(layout, at)
    _create(layout.manifest, v1_format.manifest(layout.root, {"initializedAt": at}))
    return True


def adopt(layout: Layout) -> None:
    """Back up the other tool's files and start a journal beside them. The caller holds the lock."""
    at = clock.now()
    make_private_folder(layout.aside)
    backup = os.path.join(layout.aside, "before-migration-" + at.replace(":", ""))
    make_folder(backup)
    for name in set(list_folder(layout.folder)).intersection(V1_NAMES):
        _copy_durably(layout.path(name), os.path.join(backup, name))
    # Its users may keep the v1 files in Git, so those stay visible.
    _ignore_in_git(layout, OWN_NAMES)
    _create_identity(layout, at)


def make_private_folder(folder: str) -> None:
    """For this user alone, and hidden from Git whatever surrounds it. Its parent must exist."""
    make_folder(folder, 0o700, below=os.path.dirname(folder))
    _create(os.path.join(folder, ".gitignore"), b"*\n")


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
    _create(layout.identity, indented_json(to_json(identity)) + b"\n")


def _ignore_in_git(layout: Layout, names: tuple[str, ...]) -> None:
    rules = "".join(f"/{name}\n" for name in (".gitignore", *names, "*.json.*.tmp"))
    _create(layout.path(".gitignore"), (GITIGNORE_HEAD + rules).encode())


def _create(path: str, content: bytes) -> None:
    if not os.path.lexists(path):
        replace_file(path, [content])
