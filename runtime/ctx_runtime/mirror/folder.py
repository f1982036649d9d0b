"""Locate, list and write the files of a Markdown folder: the mirror's or a team's."""

import os
import re
from collections.abc import Collection, Iterator

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import (
    file_stamp,
    list_folder,
    make_folder,
    replace_file,
)
from ctx_runtime.mirror.memory_file import claimed_id
from ctx_runtime.model.identity import sha256
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.tracked_files import TrackedFile
from ctx_runtime.store.outside_places import note_place
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout

_OUR_TEMPORARY = re.compile(r".*\.md\.[0-9a-f]{8}\.tmp")
_PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9_-]{4,120}")


def mirror_folder(store: Reader) -> str:
    return resolved(store.root, store.settings[MIRROR_FOLDER])


def resolved(root: str, chosen: str) -> str:
    """Resolve a folder setting. A relative one must stay in the project: a clone may have brought a link."""
    root = os.path.realpath(root)
    folder = os.path.realpath(os.path.join(root, chosen))
    if not os.path.isabs(chosen) and not folder.startswith(os.path.join(root, "")):
        raise InvalidRequest(f"the folder {chosen} leads out of the project; choose another")
    return folder


def stamps(folder: str) -> dict[str, str]:
    """Map each Markdown file's name to its stamp. Links, hidden files and the README are skipped."""
    found = {}
    for name in list_folder(folder):
        path, lower = os.path.join(folder, name), name.lower()
        wanted = lower.endswith(".md") and lower != "readme.md" and name[0] != "." and name.isprintable()
        if wanted and os.path.isfile(path) and not os.path.islink(path) and (stamp := file_stamp(path)):
            found[name] = stamp
    return found


def name_for(memory_id: str) -> str:
    """The file name for a record. An id from another tool may not be a safe name, and is then hashed."""
    return f"{memory_id if _PLAIN_ID.fullmatch(memory_id) else sha256(memory_id.encode())[:24]}.md"


def temporaries(folder: str) -> list[str]:
    """The temporary files that interrupted writes left behind."""
    return [name for name in list_folder(folder) if _OUR_TEMPORARY.fullmatch(name)]


def holders_on_disk(
    folder: str, names: Collection[str], tracked: dict[str, TrackedFile]
) -> Iterator[tuple[str, str | None]]:
    """Pair each file with its record's id: the one in the file, or else the one last tracked."""
    for name in names:
        last_id = tracked[name].id if name in tracked else None
        yield name, claimed_id(read_saved(os.path.join(folder, name))) or last_id


def replace_text(folder: str, name: str, text: str) -> str | None:
    """Write a file unless it already holds this text. Returns its stamp, if it was written."""
    path = os.path.join(folder, name)
    if os.path.islink(parent := os.path.dirname(path)):
        raise InvalidRequest(f"{parent} is a link, which could lead anywhere; make it a folder")
    if os.path.isfile(path) and read_saved(path) == text:
        return None
    make_folder(parent)
    return replace_file(path, [text.encode(errors="replace")], durable=False)


def remember_folder(layout: Layout) -> None:
    """Note the mirror's folder. Its files stay when the setting changes, and an erasure finds them."""
    note_place(layout, "folders", SettingsFiles(layout).load()[MIRROR_FOLDER])
