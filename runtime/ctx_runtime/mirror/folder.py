"""The mirror's folder, or a team's: where it is, what is in it, and what was last seen of each file."""

import os
import re
from collections.abc import Collection, Iterator

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import (
    file_stamp,
    list_folder,
)
from ctx_runtime.mirror.memory_file import claimed_id
from ctx_runtime.model.identity import sha256
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.tracked_files import TrackedFile
from ctx_runtime.text.encoding import read_saved

_OUR_TEMPORARY = re.compile(r".*\.md\.[0-9a-f]{8}\.tmp")
_PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9_-]{4,120}")


def mirror_folder(store: Reader) -> str:
    return resolved(store.root, store.settings[MIRROR_FOLDER])


def resolved(root: str, chosen: str) -> str:
    """An absolute path is the user's own choice. A relative one may meet a link that came with a clone."""
    root = os.path.realpath(root)
    folder = os.path.realpath(os.path.join(root, chosen))
    if not os.path.isabs(chosen) and not folder.startswith(os.path.join(root, "")):
        raise InvalidRequest(f"the folder {chosen} leads out of the project; choose another")
    return folder


def stamps(folder: str) -> dict[str, str]:
    """Of each Markdown file. Links are passed over, and so is the README that explains a folder."""
    found = {}
    for name in list_folder(folder):
        path, lower = os.path.join(folder, name), name.lower()
        wanted = lower.endswith(".md") and lower != "readme.md" and name[0] != "." and name.isprintable()
        if wanted and os.path.isfile(path) and not os.path.islink(path) and (stamp := file_stamp(path)):
            found[name] = stamp
    return found


def name_for(memory_id: str) -> str:
    """An id from another tool may hold anything."""
    return f"{memory_id if _PLAIN_ID.fullmatch(memory_id) else sha256(memory_id.encode())[:24]}.md"


def temporaries(folder: str) -> list[str]:
    """What a crash left of a file that was being written."""
    return [name for name in list_folder(folder) if _OUR_TEMPORARY.fullmatch(name)]


def holders_on_disk(
    folder: str, names: Collection[str], seen: dict[str, TrackedFile]
) -> Iterator[tuple[str, str | None]]:
    """Each file with the id of its record, by its own word if it gives one."""
    for name in names:
        last_id = seen[name].id if name in seen else None
        yield name, claimed_id(read_saved(os.path.join(folder, name))) or last_id
