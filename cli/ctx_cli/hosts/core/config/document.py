"""One configuration file of another program, in memory.

The file is the user's, so an edit must change nothing but its own entry. A `ConfigSyntax` splices the text,
and every result is parsed again and compared with the values that were expected. An edit that fails this
check is refused, so a form that the splice does not understand costs an error and never a setting.
"""

import codecs
from pathlib import Path
from typing import Any, Protocol

from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, dotted, is_empty, lookup, replaced
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.text.encoding import decode

_BOM = "\ufeff"


class ConfigSyntax(Protocol):
    """A file format. `put` and `remove` return the new text, with every other character as it was."""

    @property
    def name(self) -> str: ...

    def parse(self, text: str) -> Any:
        """Raises `ValueError`, naming the place."""

    def put(self, text: str, path: KeyPath, value: Any) -> str: ...

    def remove(self, text: str, path: KeyPath) -> str: ...


class ConfigDocument:
    """Keeps the file's encoding, byte-order mark and line ends. `saved` is None for a new file."""

    def __init__(self, path: Path, syntax: ConfigSyntax, saved: bytes | None) -> None:
        self.path = path
        self._syntax = syntax
        self._codec = _exact_codec(saved or b"")
        try:
            text = (saved or b"").decode(self._codec, "surrogateescape")
            self._bom = _BOM if text.startswith(_BOM) else ""
            self._newline = _uniform_newline(text)
            self.text = text.removeprefix(_BOM).replace(self._newline, "\n")
            self.data = syntax.parse(self.text)
            # Also finds nesting that is too deep for the comparison after an edit.
            _comparable(self.data)
        except (ValueError, RecursionError) as error:
            cause = "its nesting is too deep" if isinstance(error, RecursionError) else error
            raise InvalidRequest(f"{path} is not valid {syntax.name} ({cause}); repair it first") from error
        if not isinstance(self.data, dict):
            raise InvalidRequest(f"{path} does not hold keys and values at its top level; repair it first")

    def encoded(self) -> bytes:
        return (self._bom + self.text.replace("\n", self._newline)).encode(self._codec, "surrogateescape")

    def get(self, path: KeyPath) -> Any:
        """Return the value or `ABSENT`. Refuses a file that has another kind of value on the way."""
        for depth, step in enumerate(path):
            parent = lookup(self.data, path[:depth])
            kind, name = (list, "a list") if isinstance(step, int) else (dict, "a set of keys and values")
            if parent is not ABSENT and parent is not None and not isinstance(parent, kind):
                raise InvalidRequest(f"in {self.path}, {dotted(path[:depth])} is not {name}; repair it first")
        return lookup(self.data, path)

    def items(self, path: KeyPath) -> list[Any]:
        return [] if self.get((*path, 0)) is ABSENT else list(self.get(path))

    def put(self, path: KeyPath, value: Any) -> None:
        self.get(path)
        self._accept(self._syntax.put(self.text, path, value), path, value)

    def append(self, path: KeyPath, value: Any) -> None:
        self.put((*path, len(self.items(path))), value)

    def remove(self, path: KeyPath, original: Any) -> None:
        """Remove the entry, and the containers that it leaves empty unless `original` had them empty."""
        self._accept(self._syntax.remove(self.text, path), path, ABSENT)
        while path := path[:-1]:
            left, was = lookup(self.data, path), lookup(original, path)
            if left is ABSENT:
                continue
            if not is_empty(left):
                return
            if is_empty(was):
                if was != left:
                    self.put(path, was)
                return
            self._accept(self._syntax.remove(self.text, path), path, ABSENT)

    def _accept(self, text: str, path: KeyPath, value: Any) -> None:
        try:
            data = self._syntax.parse(text)
            as_expected = _comparable(data) == _comparable(replaced(self.data, path, value))
        except (ValueError, RecursionError):
            as_expected = False
        if not as_expected:
            raise InvalidRequest(
                f"{dotted(path)} in {self.path} cannot be changed without changing other settings; "
                "write its parent out plainly, once and without aliases, and try again"
            )
        self.text, self.data = text, data


def _comparable(value: Any) -> Any:
    # An emptied container reads as null in YAML and vanishes in TOML; NaN does not equal itself.
    if isinstance(value, dict):
        items = {key: _comparable(item) for key, item in value.items()}
        return {key: item for key, item in items.items() if not is_empty(item)}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return repr(value) if isinstance(value, float) else value


def _exact_codec(saved: bytes) -> str:
    _, encoding, doubt = decode(saved)
    # With one character to a byte, every byte is written back as it was, whatever the code page really is.
    encoding = "cp1252" if doubt else encoding.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-le" if saved.startswith(codecs.BOM_UTF16_LE) else f"{encoding}-be"
    return encoding


def _uniform_newline(text: str) -> str:
    """A file with mixed line ends is edited as it is, so that each line keeps its own."""
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if text.count("\n") == text.count("\r\n") else "\n"
