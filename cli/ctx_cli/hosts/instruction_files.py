"""The instruction files that agent hosts would load in a folder. They are only read."""

import re
from collections.abc import Iterator
from pathlib import Path

from attrs import define, field

from ctx_cli.declare import Arguments
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.registry import HOSTS
from ctx_ipc.client import StoreClient
from ctx_runtime.model.convert import to_json
from ctx_runtime.text.encoding import decode
from ctx_runtime.text.secrets import looks_secret
from ctx_runtime.text.strings import estimate_tokens

_IMPORT_DEPTH = 5
_LARGE_BYTES, _READ_BYTES, _MEMORY_LINES = 32 * 1024, 1 << 20, 200
_CODE = re.compile(r"^ *(```|~~~).*?^ *\1|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0])+)")


@define
class InstructionFile:
    path: str
    scope: str
    imported_by: str | None
    hosts: list[str] = field(factory=list)
    bytes: int = 0
    estimated_tokens: int = 0
    warnings: list[str] = field(factory=list)


def instruction_files(machine: Machine, root: Path, here: Path) -> list[InstructionFile]:
    """In the order in which they are loaded: the user's, and then from the outermost folder inwards."""
    found: dict[Path, InstructionFile] = {}

    def visit(path: Path, scope: str, host: str, importers: tuple[Path, ...]) -> None:
        by = str(importers[-1]) if importers else None
        entry = found.setdefault(path, InstructionFile(str(path), scope, by))
        if host in entry.hosts:
            return
        entry.hosts.append(host)
        text = _measured(entry, path)
        for name in _IMPORT.findall(_CODE.sub("", text)) if HOSTS[host].follows_imports else ():
            name = name.replace("\\ ", " ").rstrip(".,;:)")
            target = _resolved(machine.home / name[2:] if name.startswith("~/") else path.parent / name)
            if target is None:
                # `@someone` and `@scope/package` are not imports.
                if name.endswith(".md") or name.startswith(("./", "../", "~/")):
                    _warn(entry, f"it imports {name}, which does not exist")
            elif target in (path, *importers):
                _warn(entry, f"its import of {name} goes round in a circle")
            elif len(importers) >= _IMPORT_DEPTH:
                _warn(entry, f"its import of {name} is more than {_IMPORT_DEPTH} deep, and is not loaded")
            else:
                if scope == "project" and not target.is_relative_to(root):
                    _warn(entry, f"it imports {name}, which is outside the project")
                visit(target, scope, host, (*importers, path))

    for path, scope, host in _places(machine, root, here):
        if existing := _resolved(path):
            visit(existing, scope, host, ())
    return list(found.values())


def _places(machine: Machine, root: Path, here: Path) -> Iterator[tuple[Path, str, str]]:
    for name, host in HOSTS.items():
        if host.user_instruction_file:
            yield host.user_folder(machine) / host.user_instruction_file, "user", name
    for folder in (*reversed(here.parents), here):
        inside = folder.is_relative_to(root)
        for name, host in HOSTS.items():
            for file in host.instruction_files if inside or host.loads_instructions_above_project else ():
                yield folder / file, "local" if ".local." in file else "project" if inside else "parent", name
    for name, host in HOSTS.items():
        if notes := host.notes_folder(machine, root):
            yield from ((notes / file, "local", name) for file in host.loaded_notes)


def _resolved(path: Path) -> Path | None:
    try:
        return path.resolve() if path.is_file() else None
    except OSError:
        return None


def _measured(entry: InstructionFile, path: Path) -> str:
    try:
        entry.bytes = path.stat().st_size
        with path.open("rb") as file:
            data = file.read(_READ_BYTES) + file.readline(_READ_BYTES)
    except OSError as error:
        _warn(entry, f"it cannot be read: {error.strerror}")
        return ""
    text, encoding, _ = decode(data)
    entry.estimated_tokens = estimate_tokens(text)
    troubles = {
        "it is empty": not text.strip(),
        "it is over 32 KiB, which costs every conversation, and a host may cut it": entry.bytes
        > _LARGE_BYTES,
        "it is not UTF-8, so a host may misread it": not encoding.startswith("utf-8"),
        "it seems to hold a secret": looks_secret(text),
        f"a host may load only its first {_MEMORY_LINES} lines": (
            path.name == "MEMORY.md" and text.count("\n") > _MEMORY_LINES
        ),
    }
    for warning in filter(troubles.get, troubles):
        _warn(entry, warning)
    return text


def _warn(entry: InstructionFile, warning: str) -> None:
    if warning not in entry.warnings:
        entry.warnings.append(warning)


def list_files(client: StoreClient, _: Arguments) -> object:
    root, here = Path(client.place.worktree).resolve(), Path(client.place.cwd).resolve()
    return {"files": [to_json(file) for file in instruction_files(Machine.current(), root, here)]}
