"""Read a host's files and judge each part of our installation. Writes nothing."""

from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from ctx_cli.hosts.core.changes import read_file
from ctx_cli.hosts.core.config.document import Document
from ctx_cli.hosts.core.entries import Entry, Hook, Listed, Server
from ctx_cli.hosts.core.installation import Config, Layout, OwnFile, Site
from ctx_cli.hosts.core.marker import State, is_marked, judge
from ctx_cli.hosts.registry import Host
from ctx_runtime.text.encoding import decode_saved

Role = Literal["hook", "mcp", "setting", "plugin", "skill"]


@frozen
class Part:
    role: Role
    name: str
    path: Path
    state: State
    event: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.role in ("plugin", "skill") else f"{self.name} in {self.path}"


@frozen
class Survey:
    """`leftovers` are unchanged files of an earlier release that this one no longer has."""

    host: Host
    site: Site
    layout: Layout
    parts: tuple[Part, ...]
    leftovers: tuple[Path, ...]

    def having(self, *states: State) -> list[Part]:
        return [part for part in self.parts if part.state in states]

    @property
    def is_installed(self) -> bool:
        """Whether any of it is there."""
        return any(part.state.is_present for part in self.parts)

    @property
    def needs_installing(self) -> bool:
        return bool(self.having(State.MISSING, State.OUTDATED, State.CONFLICT))

    def has(self, role: Role) -> bool:
        parts = [part for part in self.parts if part.role == role]
        return bool(parts) and all(part.state.is_present for part in parts)

    def fires(self, event: str) -> bool:
        if self.layout.plugin:
            return all(part.state.is_present for part in self.parts if part.role in ("plugin", "setting"))
        return all(part.state.is_present for part in self.parts if part.event == event)

    @property
    def approvals(self) -> tuple[str, ...]:
        return (() if self.site.user else self.host.project_approvals) + self.host.approvals


def survey(host: Host, site: Site) -> Survey:
    """Raises `InvalidRequest`, naming the file, if one cannot be read or parsed."""
    site = evolve(site, user=site.user or host.user_only)
    layout = host.layout(site)
    parts = []
    for config in layout.configs:
        document = Document(config.path, config.syntax, read_file(config.path))
        for entry in entries_for(config, document):
            role: Role = (
                "hook" if isinstance(entry, Hook) else "mcp" if isinstance(entry, Server) else "setting"
            )
            event = entry.event if isinstance(entry, Hook) else None
            parts.append(Part(role, entry.name, config.path, entry.state(document), event))
    skill = layout.skill()
    parts += [Part("plugin", file.path.name, file.path, file_state(file)) for file in layout.plugin]
    parts += [Part("skill", file.path.name, file.path, file_state(file)) for file in skill]
    others = set(filter(Path.is_file, layout.skill_folder.rglob("*"))) - {file.path for file in skill}
    leftovers = [path for path in sorted(others) if _is_leftover(decode_saved(read_file(path) or b""))]
    return Survey(host, site, layout, tuple(parts), tuple(leftovers))


def entries_for(config: Config, document: Document) -> list[Entry]:
    return [
        entry
        for entry in config.entries
        if not (isinstance(entry, Listed) and entry.only_if_used and not document.items(entry.path))
    ]


def file_state(file: OwnFile) -> State:
    saved = read_file(file.path)
    # Decoded first, because Git may have changed the line ends of a committed file.
    return State.MISSING if saved is None else judge(decode_saved(saved), file.text)


def _is_leftover(text: str) -> bool:
    return is_marked(text) and judge(text, None) is State.OUTDATED
