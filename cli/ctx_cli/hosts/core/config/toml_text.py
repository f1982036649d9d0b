"""Add, replace or remove one table or value in a TOML text.

tomlkit writes the new table, and edits single values and inline tables in place. A whole table is appended
and cut out by hand, because no library gives the other bytes back. tomlkit deletes the comments that follow
a table along with it, and leaves a blank line. tomlrt deletes the comments inside it, and rewrites a parent
that is written inline.
"""

import re
import tomllib
from itertools import pairwise
from typing import Any

import tomlkit
from attrs import frozen

from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, lookup, nest

_HEADER = re.compile(r"^[ \t]*\[.*$", re.MULTILINE)


@frozen
class TomlText:
    name: str = "TOML"

    def parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        if isinstance(value, dict):
            return self._put_table(text, path, value)
        document = tomlkit.parse(text)
        if (table := lookup(document, path[:-1])) is ABSENT:
            return self._put_table(text, path[:-1], {path[-1]: value})
        table[path[-1]] = value
        return document.as_string()

    def _put_table(self, text: str, path: KeyPath, value: dict[Any, Any]) -> str:
        if lookup(self.parse(text), path) is not ABSENT:
            text = self.remove(text, path)
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        appended = text + gap + tomlkit.dumps(nest(path, value))
        if _parsed(appended) is not None:
            return appended
        document = tomlkit.parse(text)
        table = tomlkit.inline_table()
        table.update(value)
        lookup(document, path[:-1])[path[-1]] = table
        return document.as_string()

    def remove(self, text: str, path: KeyPath) -> str:
        cut = text
        starts = [found.start() for found in _HEADER.finditer(text)]
        for start, end in reversed(list(pairwise([*starts, len(text)]))):
            header, *lines = text[start:end].splitlines(keepends=True)
            if lookup(_parsed(header), path) is not ABSENT:
                kept = "".join(line for line in lines if line.lstrip()[:1] in ("", "#"))
                before = cut[: start - 1] if cut[:start].endswith("\n\n") else cut[:start]
                cut = before + kept + cut[end:]
        if (left := _parsed(cut)) is not None and lookup(left, path) is ABSENT:
            return cut
        document = tomlkit.parse(text)
        del lookup(document, path[:-1])[path[-1]]
        return document.as_string()


TOML = TomlText()


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
