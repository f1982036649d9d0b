"""Where each host keeps its transcripts, and which of them are a project's."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ctx_cli.hosts.core.transcript import parsed
from ctx_runtime.model.identity import sha256

# By host: the variable that moves its folder, that folder, and its transcripts within it.
_PLACES = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ".claude", "projects/*/*.jsonl"),
    "codex": ("CODEX_HOME", ".codex", "*sessions/**/rollout-*.jsonl"),
    "gemini": ("", ".gemini", "tmp/*/chats/session-*.jsonl"),
    "qwen": ("", ".qwen", "projects/*/chats/*.jsonl"),
}
_LINES_TO_FIND_A_FOLDER = 50
_LINE_LIMIT = 1 << 20


def folder_of(host: str) -> Path:
    variable, name, _ = _PLACES[host]
    return Path(os.environ.get(variable) or Path.home() / name)


def transcripts_of(host: str, roots: set[str]) -> list[Path]:
    """Those of conversations held in one of these folders or below, oldest first."""
    found = (
        path for path in folder_of(host).glob(_PLACES[host][2]) if path.is_file() and _belongs(path, roots)
    )
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def _belongs(path: Path, roots: set[str]) -> bool:
    """A folder's name decides last, since `/a/b` and `/a-b` give the same one."""
    for line in _first_lines(path):
        payload = line.get("payload")
        cwd = (payload if isinstance(payload, dict) else line).get("cwd")
        if isinstance(cwd, str) and "\0" not in cwd:
            return any(Path(os.path.realpath(cwd)).is_relative_to(root) for root in roots)
        if line.get("projectHash") in [sha256(os.fsencode(root)) for root in roots]:
            return True
    marker = path.parent.parent / ".project_root"
    if marker.is_file():
        return any(Path(marker.read_text("utf-8", "replace").strip()).is_relative_to(root) for root in roots)
    return any(re.sub("[^A-Za-z0-9]", "-", root) in path.parts for root in roots)


def _first_lines(path: Path) -> Iterator[dict[str, object]]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            raw_lines = islice(iter(lambda: file.readline(_LINE_LIMIT), ""), _LINES_TO_FIND_A_FOLDER)
            yield from filter(None, map(parsed, raw_lines))
    except OSError:
        return
