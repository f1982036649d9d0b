"""Edit an agent's settings for the proxy, and record what is needed to undo it.

The record is stored with the connection, so the field names of these classes are a stored format.
"""

import stat
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.changes import existing_folder
from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, is_empty, lookup, replaced
from ctx_cli.hosts.core.proxy import ProxyEdits
from ctx_gateway import files
from ctx_runtime.model.convert import Json

_TOKEN_LINE = f"{files.TOKEN_HEADER}: "


@frozen
class DisplacedValue:
    path: tuple[str, ...]
    # Each holds `value`, or nothing where there was none. Headers are never kept: they may hold a key.
    written: Json
    was: Json


@frozen
class ConnectionUndo:
    file: str
    # None if the file was made for this.
    mode: int | None
    existing_folder: str
    token_path: tuple[str, ...]
    as_line: bool
    displaced: tuple[DisplacedValue, ...]
    # Containers on the way that were there already, and empty.
    empty: Json


def apply_edits(settings: ConfigDocument, edits: ProxyEdits) -> ConnectionUndo:
    path = settings.path
    empty: Json = {}
    for key_path in (*edits.values, edits.token_path):
        for depth in range(1, len(key_path)):
            if is_empty(container := lookup(settings.data, key_path[:depth])):
                empty = replaced(empty, key_path[:depth], container)
    displaced = [
        DisplacedValue(_keys(at), _boxed(value), _boxed(settings.get(at)))
        for at, value in edits.values.items()
    ]
    for at, value in edits.values.items():
        settings.put(at, value)
    token = files.token()
    settings.put(
        edits.token_path,
        "\n".join([*_other_lines(settings, edits.token_path), _TOKEN_LINE + token])
        if edits.as_line
        else token,
    )
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    return ConnectionUndo(
        str(path),
        mode,
        str(existing_folder(path)),
        _keys(edits.token_path),
        edits.as_line,
        tuple(displaced),
        empty,
    )


def undo_edits(settings: ConfigDocument, undo: ConnectionUndo) -> None:
    if undo.as_line and (others := _other_lines(settings, undo.token_path)):
        settings.put(undo.token_path, "\n".join(others))
    elif settings.get(undo.token_path) is not ABSENT:
        settings.remove(undo.token_path, undo.empty)
    for entry in reversed(undo.displaced):
        if _boxed(settings.get(entry.path)) != entry.written:
            continue
        if entry.was:
            settings.put(entry.path, entry.was["value"])
        else:
            settings.remove(entry.path, undo.empty)


def _other_lines(settings: ConfigDocument, path: KeyPath) -> list[str]:
    found = settings.get(path)
    lines = found.splitlines() if isinstance(found, str) else []
    return [line for line in lines if not line.startswith(_TOKEN_LINE)]


def _keys(path: KeyPath) -> tuple[str, ...]:
    return tuple(map(str, path))


def _boxed(value: Any) -> Json:
    return {} if value is ABSENT else {"value": value}
