"""The folders that the mirror has used before. Their files stay behind, and an erasure must find them."""

import json
import os
from typing import Literal

from attrs import frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import make_folder, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.home import project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout


@frozen
class _Earlier:
    folders: tuple[str, ...]
    format_version: Literal[1] = 1


def remember_folder(layout: Layout) -> None:
    """Call it before the mirror moves. The files stay behind, and a forgetting must find them."""
    chosen = SettingsFiles(layout).load()[MIRROR_FOLDER]
    if (path := _earlier_list(layout)) and chosen not in (earlier := earlier_folders(layout)):
        make_folder(os.path.dirname(path), 0o700)
        replace_file(path, [indented_json(to_json(_Earlier((*earlier, chosen)))), b"\n"], mode=0o600)


def _earlier_list(layout: Layout) -> str | None:
    """Beside the consent: no file that came with a clone may name a folder in which we delete."""
    identity = read_identity(layout)
    return os.path.join(project_folder(layout.root, identity.store_id), "mirrors.json") if identity else None


def earlier_folders(layout: Layout) -> tuple[str, ...]:
    if (path := _earlier_list(layout)) is None or not os.path.exists(path):
        return ()
    try:
        return from_json(json.loads(read_saved(path)), _Earlier).folders
    except ValueError as fault:
        raise Unavailable(
            f"{path}, the mirror's earlier folders, is unreadable ({fault}); delete it"
        ) from None
