"""Setting single values in a TOML text. The installer's editor adds and removes only whole tables."""

from typing import Any

import tomlkit

from ctx_cli.hosts.config.toml_text import TomlText
from ctx_cli.hosts.config.tree import ABSENT, KeyPath, lookup


class TomlValues(TomlText):
    def put(self, text: str, path: KeyPath, value: Any) -> str:
        document = tomlkit.parse(text)
        if (table := lookup(document, path[:-1])) is ABSENT:
            return super().put(text, path[:-1], {path[-1]: value})
        table[path[-1]] = value
        return document.as_string()
