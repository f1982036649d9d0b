"""The mirror's folder, or a team's: where it is, what is in it, and what was last seen of each file."""

import json
import os
import re
import sqlite3
from collections.abc import Collection, Iterator
from typing import Literal

from attrs import astuple, define, frozen

from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import (
    file_stamp,
    list_folder,
    make_folder,
    remove_file,
    replace_file,
    sync_folder,
)
from ctx_runtime.mirror.memory_file import claimed_id
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json, sha256
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.home import project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout

_OUR_TEMPORARY = re.compile(r".*\.md\.[0-9a-f]{8}\.tmp")
_PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9_-]{4,120}")
_COLUMNS = "name TEXT PRIMARY KEY, stamp TEXT, id TEXT, revision TEXT, base TEXT, fault TEXT"

Table = Literal["mirror_files", "team_files"]


@define
class Seen:
    """Kept in the index, and so only a cache: without it, every file is read again."""

    name: str
    # None once the file has gone.
    stamp: str | None = None
    id: str | None = None
    # The store's revision when the file was last written or read. It is written again when that moves.
    revision: str | None = None
    # What the last edit by hand started from. An editor that stays open saves from it again.
    base: str | None = None
    fault: str | None = None


@frozen
class _Earlier:
    folders: tuple[str, ...]
    format_version: Literal[1] = 1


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


def last_seen(db: sqlite3.Connection, table: Table = "mirror_files") -> dict[str, Seen]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone():
        return {}
    return {row[0]: Seen(*row) for row in db.execute(f"SELECT * FROM {table}")}


def note_seen(db: sqlite3.Connection, seen: dict[str, Seen], table: Table = "mirror_files") -> None:
    before = last_seen(db, table)
    db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({_COLUMNS}) WITHOUT ROWID")
    db.executemany(f"DELETE FROM {table} WHERE name = ?", ((name,) for name in before.keys() - seen.keys()))
    changed = (astuple(row) for row in seen.values() if row != before.get(row.name))
    db.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?, ?, ?, ?)", changed)


def temporaries(folder: str) -> list[str]:
    """What a crash left of a file that was being written."""
    return [name for name in list_folder(folder) if _OUR_TEMPORARY.fullmatch(name)]


def holders_on_disk(
    folder: str, names: Collection[str], seen: dict[str, Seen]
) -> Iterator[tuple[str, str | None]]:
    """Each file with the id of its record, by its own word if it gives one."""
    for name in names:
        last_id = seen[name].id if name in seen else None
        yield name, claimed_id(read_saved(os.path.join(folder, name))) or last_id


def remember_folder(layout: Layout) -> None:
    """Call it before the mirror moves. The files stay behind, and a forgetting must find them."""
    chosen = SettingsFiles(layout).load()[MIRROR_FOLDER]
    if (path := _earlier_list(layout)) and chosen not in (earlier := _earlier_folders(layout)):
        make_folder(os.path.dirname(path), 0o700)
        replace_file(path, [indented_json(to_json(_Earlier((*earlier, chosen)))), b"\n"], mode=0o600)


def erase_files(store: Reader, forgotten: Collection[str], spared: str | None = None) -> None:
    """Remove the files of forgotten records, also if they are broken, or the mirror is off or has moved.

    `spared` is a folder that has been put to another use since.
    """
    seen, current = last_seen(store.db), store.settings[MIRROR_FOLDER]
    gone = {name for name, row in seen.items() if row.id in forgotten}
    gone.update(_erase_in(store.root, current, forgotten, seen))
    if gone:
        note_seen(store.db, {name: row for name, row in seen.items() if name not in gone})
    # What was seen in an earlier folder is not kept, so a broken file is known by its name.
    named = {name_for(key): Seen(name_for(key), id=key) for key in forgotten}
    for chosen in set(_earlier_folders(store.project.layout)) - {current, spared}:
        _erase_in(store.root, chosen, forgotten, named)


def _erase_in(root: str, chosen: str, forgotten: Collection[str], seen: dict[str, Seen]) -> list[str]:
    try:
        folder = resolved(root, chosen)
    except InvalidRequest:
        return []
    holders = holders_on_disk(folder, (*stamps(folder), *temporaries(folder)), seen)
    names = [name for name, record_id in holders if record_id in forgotten]
    for name in names:
        remove_file(os.path.join(folder, name))
        sync_folder(folder)
    return names


def _earlier_list(layout: Layout) -> str | None:
    """Beside the consent: no file that came with a clone may name a folder in which we delete."""
    identity = read_identity(layout)
    return os.path.join(project_folder(layout.root, identity.store_id), "mirrors.json") if identity else None


def _earlier_folders(layout: Layout) -> tuple[str, ...]:
    if (path := _earlier_list(layout)) is None or not os.path.exists(path):
        return ()
    try:
        return from_json(json.loads(read_saved(path)), _Earlier).folders
    except ValueError as fault:
        raise Unavailable(
            f"{path}, the mirror's earlier folders, is unreadable ({fault}); delete it"
        ) from None
