"""What a tool call is about to do, worked out from its arguments: the commands it runs, the files it touches.

Hosts name their tools differently and their arguments nearly alike, so this goes by the arguments. Of a shell
command it knows the redirections and the common programs. What any other program writes cannot be known.
"""

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import HostEvent
from ctx_runtime.text.shell_commands import script_in
from ctx_runtime.workspace.path_rules import PathRules

if TYPE_CHECKING:
    from ctx_runtime.text.shell_syntax import SimpleCommand

# Argument names, in lower case and without underscores.
_PATH_KEYS = frozenset(("path", "paths", "filepath", "absolutepath", "notebookpath", "targetfile", "file"))
_FOLDER_KEYS = ("workdir", "cwd", "dirpath", "directory", "workingdirectory")
PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_READING_TOOL = re.compile("read|view|open", re.IGNORECASE)

_SHOWING = frozenset(("cat", "bat", "head", "tail", "less", "more", "nl", "sed"))
_REMOVING = frozenset(("rm", "rmdir", "unlink", "shred", "mv"))
_CHANGING = frozenset(("tee", "touch", "truncate", "chmod", "chown", *_REMOVING))
_COPYING = frozenset(("cp", "ln", "install", "rsync", "mv"))
_IN_PLACE = re.compile("-[a-zA-Z]{0,3}i|--in-place")
_MOST_EXPANDED = 200


class ToolUse:
    """Paths are absolute. Each property parses on first use, so a call that concerns nobody costs little."""

    def __init__(self, caller: Caller, event: HostEvent) -> None:
        self.tool = event.tool_name or ""
        self._caller = caller
        self._is_edit = event.effect == "edit"
        self._arguments = _arguments(event.tool_input)
        self.script = script_in(self._arguments)

    @cached_property
    def commands(self) -> "list[SimpleCommand]":
        if not self.script:
            return []
        # Loading the grammar is left to the stores that have something to match.
        from ctx_runtime.text.shell_syntax import simple_commands

        return simple_commands(self.script)

    @cached_property
    def changed(self) -> list[str]:
        """The files that it writes, creates or removes."""
        paths = list(self._absolute(self._patched()))
        paths += self._named if self._is_edit else ()
        for command in self.commands:
            paths += self._absolute((*command.outputs, *_changed_by(command)), command.folder)
        return paths

    @cached_property
    def removed(self) -> list[str]:
        """Those of `changed` that go away with all that they hold."""
        return [path for each in self.commands for path in self._absolute(_removed_by(each), each.folder)]

    @cached_property
    def shown(self) -> list[str]:
        """The files whose text it gives to the model. A search is not counted."""
        paths = list(self._named) if _READING_TOOL.search(self.tool) else []
        for command in self.commands:
            if command.program in _SHOWING:
                paths += self._absolute(_operands(command), command.folder)
        return paths

    @cached_property
    def mentioned(self) -> list[str]:
        """Every argument that could be a file which it uses in any way."""
        paths = [*self._named, *self.changed]
        for command in self.commands:
            words = () if command.program in ("echo", "printf") else command.words
            values = (word.partition("=")[2] or word for word in words)
            paths += self._absolute((*command.inputs, *values), command.folder)
        return paths

    def in_project(self, paths: Iterable[str]) -> list[str]:
        """Those inside the worktree, relative to its top, each once."""
        rules = PathRules(self._caller.worktree)
        return list(filter(None, map(rules.relative, dict.fromkeys(paths))))

    @cached_property
    def _named(self) -> list[str]:
        values = [value for key, value in self._arguments.items() if key in _PATH_KEYS]
        names = (name for value in values for name in (value if isinstance(value, list) else [value]))
        return [self._joined("", name) for name in names if isinstance(name, str) and name]

    def _patched(self) -> list[str]:
        """A patch is a tool's argument, or the input of the program `apply_patch`."""
        if not (self._is_edit or "apply_patch" in self.script) or self._named:
            return []
        texts = (value for value in self._arguments.values() if isinstance(value, str))
        return [path for text in texts for path in PATCHED_FILE.findall(text)]

    def _absolute(self, words: Iterable[str], folder: str = "") -> Iterator[str]:
        for word in words:
            if word and "\n" not in word and "\0" not in word:
                yield (path := self._joined(folder, word))
                if "*" in word or "?" in word:
                    yield from islice(glob.iglob(path), _MOST_EXPANDED)

    def _joined(self, folder: str, name: str) -> str:
        start = next((v for key in _FOLDER_KEYS if isinstance(v := self._arguments.get(key), str)), "")
        steps = (re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", _home, step) for step in (start, folder, name))
        return os.path.normpath(os.path.join(self._caller.cwd, *steps))


def _home(_: object) -> str:
    return os.path.expanduser("~")


def _arguments(tool_input: str) -> dict[str, Any]:
    """Input that is no JSON object is taken for a command or a patch."""
    try:
        parsed = json.loads(tool_input)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        return {"command": tool_input}
    return {key.lower().replace("_", ""): value for key, value in parsed.items()}


def _operands(command: "SimpleCommand") -> list[str]:
    return [word for word in command.words[1:] if not word.startswith("-")]


def _changed_by(command: "SimpleCommand") -> list[str]:
    program, operands = command.program, _operands(command)
    changed = _removed_by(command)
    if program in _COPYING and operands:
        *sources, target = operands
        return [*changed, target, *(f"{target}/{os.path.basename(source)}" for source in sources)]
    if program in _CHANGING or (program in ("sed", "perl") and any(map(_IN_PLACE.match, command.words[1:]))):
        return operands
    if program == "git" and operands[:1] in (["mv"], ["restore"], ["checkout"]):
        return operands[1:]
    return [word.removeprefix("of=") for word in operands if word.startswith("of=")] or changed


def _removed_by(command: "SimpleCommand") -> list[str]:
    program, operands = command.program, _operands(command)
    if program == "git" and operands:
        program, *operands = operands
    if program not in _REMOVING:
        return []
    return operands[:-1] if program == "mv" else operands
