"""What the model proxy has added to running conversations, kept so that it can repeat each byte.

A provider caches a conversation's prefix, and some bind the model's earlier reasoning to it and refuse a
request in which it differs. So additions must outlive the gateway's process.

Text is in `additions/`, one file for each, named by its hash. A file in `prefixes/` only names additions. So
deleting an addition's file erases it from every conversation, and nothing can write it back.
"""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, TypeVar

from attrs import field, frozen

from ctx_runtime.base.system import list_folder, make_folder, read_file, remove_file, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import compact_json, path_id, sha256
from ctx_runtime.store.home import home

T = TypeVar("T")

# Of each sort, in one project. A count and not an age, so that a wrong clock removes nothing.
_MOST_FILES = 5000


@frozen
class Addition:
    text: str
    # The ids of the records that the text is made from.
    records: tuple[str, ...] = ()
    format_version: Literal[1] = 1

    @property
    def name(self) -> str:
        return sha256(compact_json(to_json(self)))[:32]


@frozen
class Prefix:
    """All that was added to a conversation, up to one request. Additions are given by name."""

    session: str
    system: str | None = None
    # The rules that it was last told, in the system prompt or since.
    rules: str | None = None
    # By the anchor of the prompt or tool result that they follow.
    added: dict[str, tuple[str, ...]] = field(factory=dict)
    # The first request, which other conversations may begin with too.
    is_opening: bool = False
    format_version: Literal[1] = 1


class ProxyFiles:
    """One project's files. A file that is missing or unreadable reads as None. Writes raise OSError."""

    def __init__(self, root: str) -> None:
        self.folder = os.path.join(home(), "proxy", path_id(root))

    def addition(self, name: str) -> Addition | None:
        return _read(os.path.join(self.folder, "additions", name), Addition)

    def prefix(self, anchor: str) -> Prefix | None:
        return _read(os.path.join(self.folder, "prefixes", anchor), Prefix)

    def save_addition(self, addition: Addition) -> None:
        self._write("additions", addition.name, addition)

    def remove_addition(self, addition: Addition) -> None:
        remove_file(os.path.join(self.folder, "additions", addition.name))

    def save_prefix(self, anchor: str, prefix: Prefix) -> None:
        self._write("prefixes", anchor, prefix)

    def _write(self, sort: str, name: str, content: Addition | Prefix) -> None:
        for folder in (os.path.dirname(self.folder), self.folder, os.path.join(self.folder, sort)):
            make_folder(folder, 0o700)
        replace_file(os.path.join(folder, name), [compact_json(to_json(content))], mode=0o600, durable=False)
        # Names are hashes, so this is one write in 256.
        if name.startswith("00"):
            _remove_least_recent(folder)


def every_addition() -> Iterator[tuple[str, Addition | None]]:
    """With its path, in every project: the user's Memory may have gone to any, and a project may move."""
    for path in glob.glob(os.path.join(glob.escape(home()), "proxy", "*", "additions", "*")):
        yield path, _parsed(read_file(path), Addition)


def has_proxy_files() -> bool:
    return os.path.isdir(os.path.join(home(), "proxy"))


def _read(path: str, cls: type[T]) -> T | None:
    with suppress(OSError):
        # Marks it as in use.
        os.utime(path)
        return _parsed(read_file(path), cls)
    return None


def _parsed(data: bytes | None, cls: type[T]) -> T | None:
    try:
        return from_json(json.loads(data or b""), cls)
    except ValueError:
        return None


def _remove_least_recent(folder: str) -> None:
    with suppress(FileNotFoundError):
        paths = sorted((os.path.join(folder, name) for name in list_folder(folder)), key=os.path.getmtime)
        for path in paths[:-_MOST_FILES]:
            remove_file(path)
