"""What a complete installation for one host consists of."""

from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from attrs import Factory, frozen

from ctx_cli.hosts.core.config.document import Syntax
from ctx_cli.hosts.core.entries import Entry
from ctx_cli.hosts.core.machine import LAUNCHER_FOLDER, Machine
from ctx_cli.hosts.core.marker import BLANK, seal

_NOTICE = f"Written by ctx integrate. Once edited, it is no longer refreshed or removed. {BLANK}"
_COMMENTS = {".md": "<!-- {} -->", ".js": "// {}", ".py": "# {}", ".yaml": "# {}"}


@frozen
class Site:
    """Where one host is installed: for the user, or for the worktree `project`."""

    machine: Machine
    project: Path
    user: bool = False


@frozen
class Config:
    """A file that we share with others. `required` holds keys that the host wants in any such file."""

    path: Path
    syntax: Syntax
    entries: tuple[Entry, ...]
    required: Mapping[str, Any] = Factory(dict)


@frozen
class OwnFile:
    path: Path
    text: str


@frozen
class Layout:
    """`settings_path` is the file that holds the hooks: a configuration, or the code of a plugin."""

    settings_path: Path
    mcp_path: Path | None
    skill_folder: Path
    configs: tuple[Config, ...]
    plugin: tuple[OwnFile, ...] = ()

    def skill(self) -> list[OwnFile]:
        return _copied(files("ctx_cli") / "skill", self.skill_folder)


def plugin_file(path: Path, *sources: str) -> OwnFile:
    """Join files of `plugins/` into the one at `path`."""
    folder = files("ctx_cli.hosts") / "plugins"
    text = "\n".join((folder / source).read_text("utf-8") for source in sources)
    return _sealed(path, text.replace("@LAUNCHER_FOLDER@", LAUNCHER_FOLDER))


def _copied(source: Traversable, target: Path) -> list[OwnFile]:
    if source.is_file():
        return [_sealed(target, source.read_text("utf-8"))]
    children = sorted(source.iterdir(), key=lambda child: child.name)
    wanted = (child for child in children if not child.name.startswith(("_", ".")))
    return [file for child in wanted for file in _copied(child, target / child.name)]


def _sealed(path: Path, text: str) -> OwnFile:
    if comment := _COMMENTS.get(path.suffix):
        text = f"{text}\n{comment.format(_NOTICE)}\n"
    return OwnFile(path, seal(text.replace("@NOTICE@", _NOTICE)))
