"""The list of places outside `.context` to which a store's text has been written, for the eraser.

It is kept in the user's folder, since a cloned file must not name a folder in which ctx deletes. It goes by
the store's id, so a project that was moved still knows what it wrote under its old path.
"""

import json
import os
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import make_folder, replace_file
from ctx_runtime.model.convert import OPTIONAL, from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.home import project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.journal.backup import own_folders
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout, linked_worktrees

# It began as the mirror's own list.
_NAME = "mirrors.json"


@frozen
class OutsidePlaces:
    """A relative folder stands for the one in each checkout of the project."""

    # The mirror's.
    folders: tuple[str, ...] = ()
    team_folders: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    exports: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    format_version: Literal[1] = 1


def note_place(layout: Layout, sort: Literal["folders", "team_folders", "exports"], place: str) -> None:
    if identity := read_identity(layout):
        folder = project_folder(layout.root, identity.store_id)
        if place not in (known := getattr(listed := _read(folder), sort)):
            added = to_json(evolve(listed, **{sort: (*known, place)}))  # type: ignore[arg-type]
            make_folder(folder, 0o700)
            replace_file(os.path.join(folder, _NAME), [indented_json(added), b"\n"], mode=0o600)


def outside_places(layout: Layout) -> OutsidePlaces:
    lists = [_read(folder) for folder in own_folders(layout)]
    return OutsidePlaces(
        tuple(place for listed in lists for place in listed.folders),
        tuple(place for listed in lists for place in listed.team_folders),
        tuple(place for listed in lists for place in listed.exports),
    )


def checkouts(layout: Layout) -> list[str]:
    """The project's root, and the linked worktrees that share its store."""
    return [layout.root, *(root for root in linked_worktrees(layout.root) if not Layout(root).migrated)]


def _read(folder: str) -> OutsidePlaces:
    if not os.path.exists(path := os.path.join(folder, _NAME)):
        return OutsidePlaces()
    try:
        return from_json(json.loads(read_saved(path)), OutsidePlaces)
    except ValueError as fault:
        raise Unavailable(
            f"{path}, the list of where ctx has written, is unreadable ({fault}); delete it"
        ) from None
