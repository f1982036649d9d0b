"""Choose the files that say how a project works: instruction files, READMEs, docs and decision records."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.instruction_files import instruction_files
from ctx_cli.hosts.registry import HOSTS
from ctx_runtime.base.settings import MIRROR_FOLDER
from ctx_runtime.base.system import is_system_file
from ctx_runtime.library.repository import HOST_NOTES
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.team.connection import saved_connection
from ctx_runtime.workspace.git import list_from_git
from ctx_runtime.workspace.ignore_file import IgnoreFile
from ctx_runtime.workspace.layout import Layout
from ctx_runtime.workspace.path_rules import ObservedRules, path_below

MOST_FILES, MOST_FILE_BYTES, _MOST_BYTES = 500, 256 * 1024, 4 << 20

# These lists are in .gitignore syntax.
_DOCS = IgnoreFile(
    [
        *("*.md", "*.markdown", "*.mdx", "*.rst", "*.adoc", "README", "README.txt"),
        *("**/doc/**/*.txt", "**/docs/**/*.txt", "!requirements*.txt", "!CMakeLists.txt", "!robots.txt"),
    ]
)
# The rule files of editors that have no host folder.
_EDITOR_RULES = (
    *("/.github/copilot-instructions.md", "/.github/instructions/**/*.md", "/.github/CONTRIBUTING.md"),
    *("/.windsurfrules", "/.windsurf/rules/**/*.md", "/.clinerules", "/.clinerules/*.md"),
    *("/.rules", "/.kiro/steering/*.md"),
)
# Other people's text, test data, and lists that mention every topic and explain none.
_NOT_DOCS = re.compile(
    r"(^|/)(\.[^/]*|_*(vendor(ed)?|third[-_]?party|testdata|fixtures?|snapshots|changelog(\.d|s)?)_*)/"
    r"|(^|/)(change(log|s)|history|news|release[-_]?notes|licen[cs]e|copying|notice|authors|contributors"
    r"|code[-_]of[-_]conduct|pull_request_template|issue_template)([-_.]v?\d[^/]*|\.\w+)$",
    re.IGNORECASE,
)
_DECISIONS = re.compile(r"(^|/)(adrs?|decisions?|rfcs?)/", re.IGNORECASE)


class DocFile(NamedTuple):
    name: str
    path: Path
    # The hosts that load it themselves, under each name by which a caller may be known.
    loaded_by: tuple[str, ...]


def doc_files(layout: Layout, machine: Machine, notes_folders: dict[str, list[str]]) -> list[DocFile]:
    """The most useful first, as many as the limits allow. It opens only the instruction files."""
    root = Path(layout.root).resolve()
    imported = {Path(file.path): file.hosts for file in instruction_files(machine, root, root)}
    own_rules = {
        name: IgnoreFile([*(f"**/{file}" for file in host.instruction_files), *host.rule_files])
        for name, host in HOSTS.items()
    }
    rule_files = [pattern for host in HOSTS.values() for pattern in host.rule_files]
    any_rules, path_rules = IgnoreFile([*_EDITOR_RULES, *rule_files]), ObservedRules(layout.root)
    own_folders = tuple(_memory_folders(layout))

    ranked = []
    for name in _listed(layout.root, path_rules):
        is_doc, is_rule = _DOCS.verdict(name, False), any_rules.verdict(name, False)
        if not (is_doc or is_rule) or name.startswith((*own_folders, HOST_NOTES)):
            continue
        path = root / name
        if (is_rule or path in imported or not _NOT_DOCS.search(name)) and path_rules.allows(name):
            hosts = {host for host, rules in own_rules.items() if rules.verdict(name, False)}
            hosts.update(imported.get(path, ()))
            rank = 0 if hosts or is_rule or "/" not in name else 1 if _DECISIONS.search(name) else 2
            ranked.append((rank, name.count("/"), DocFile(name, path, _caller_names(hosts))))
    for host, folders in notes_folders.items():
        for path in (path for folder in folders for path in Path(folder).resolve().glob("*.md")):
            loaded_by = _caller_names({host} if path.name in HOSTS[host].loaded_notes else set())
            ranked.append((0, 1, DocFile(f"{HOST_NOTES}{host}/{path.name}", path, loaded_by)))

    chosen: dict[str, DocFile] = {}
    room = _MOST_BYTES
    for *_, file in sorted(ranked):
        if len(chosen) < MOST_FILES and file.name.isprintable() and not is_system_file(file.path.name):
            with suppress(OSError):
                # A link may lead anywhere. If its target is a doc of the project, that is found by itself.
                is_plain = file.path.is_file() and file.path.resolve() == file.path
                if is_plain and 0 < (size := file.path.stat().st_size) <= min(MOST_FILE_BYTES, room):
                    chosen[file.name], room = file, room - size
    return list(chosen.values())


def notes_folders(machine: Machine, root: str) -> dict[str, list[str]]:
    """Where each host keeps its own notes on the project, going by this process's environment."""
    found = {name: host.notes_folder(machine, Path(root)) for name, host in HOSTS.items()}
    return {name: [str(folder)] for name, folder in found.items() if folder}


def _listed(root: str, rules: ObservedRules) -> Iterator[str]:
    """Git's list is much quicker than a walk, and also honours the user's own ignore file."""
    if rules.repository:
        listed = list_from_git(root, "ls-files", "--cached", "--others", "--exclude-standard")
        if listed is None:
            raise OSError(f"git could not list the files of {root}")
        yield from listed
        return
    for parent, folders, names in os.walk(root):
        prefix = "" if parent == root else f"{path_below(root, parent)}/"
        folders[:] = [folder for folder in folders if rules.allows(prefix + folder, True)]
        yield from (prefix + name for name in names)


def _memory_folders(layout: Layout) -> Iterator[str]:
    """Memory that ctx keeps as Markdown. Read as docs, it would get around review and sensitivity."""
    team = saved_connection(layout)
    for folder in (SettingsFiles(layout).load()[MIRROR_FOLDER], team and team.folder):
        if folder and (inside := path_below(layout.root, os.path.join(layout.root, folder))):
            yield f"{inside.rstrip('/')}/"


def _caller_names(hosts: set[str]) -> tuple[str, ...]:
    return tuple(sorted({*hosts, *(HOSTS[host].adapter.name for host in hosts)}))
