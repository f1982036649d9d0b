"""Find the Memory whose triggers match a prompt, a tool call or an error.

A trigger is an explicit request to be shown the record, so it bypasses search and the relevance gate. The
visibility rule still applies, and an unapproved rule never fires.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import awaits_approval
from ctx_runtime.model import triggers
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import HostEvent
from ctx_runtime.model.memory import Memory
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.workspace.ignore_file import IgnoreFile
from ctx_runtime.workspace.path_rules import PathRules
from ctx_runtime.workspace.tool_use import PATCHED_FILE

_WORD = re.compile(r"""[^\s"'`,;:|&<>(){}=]+""")
_MOST_PATHS = 200
_LONGEST_PATH = 1024
# What a tool writes into a file may name other files, which it does not touch.
_CONTENT_KEYS = frozenset(("content", "contents", "oldstring", "newstring", "filetext", "edits", "newsource"))


def triggered(memories: Memories, event: HostEvent) -> list[Memory]:
    """The Memory that the event triggers: the project's and then the user's, each sorted by id."""
    return [
        memories.flagged(memory)
        for store in memories.stores
        for memory in memories.among(sorted(set(_fired(store, memories.caller, event))))
        if not awaits_approval(store, memory)
    ]


def _fired(store: Reader, caller: Caller, event: HostEvent) -> Iterator[str]:
    if not store.has_attribute(*triggers.KINDS):
        return
    if prompt := triggers.folded(event.prompt):
        yield from (
            key for word, key in store.attribute("keyword", prompt) if triggers.has_keyword(prompt, word)
        )
        # People paste errors into prompts.
        yield from (key for _, key in store.attribute("error", prompt))
    if not event.tool_name:
        return
    # Some hosts do not say that a command failed, and the text of an error is specific enough.
    if output := triggers.folded(" ".join(_texts(event.tool_output))):
        yield from (key for _, key in store.attribute("error", output))
    yield from (
        key for pattern, key in store.attribute("tool") if triggers.names_tool(pattern, event.tool_name)
    )
    if globs := store.attribute("file"):
        paths = _paths_in(event.tool_input, caller)
        yield from (key for glob, key in globs if any(covers(glob, path) for path in paths))


def _paths_in(tool_input: str, caller: Caller) -> set[str]:
    """Whatever in a tool's arguments could be a project path: a whole argument, or a word of a command."""
    typed: list[str] = []
    for text in _texts(tool_input):
        if patched := PATCHED_FILE.findall(text):
            typed += patched
        else:
            typed += [text] * ("\n" not in text) + _WORD.findall(text)
    likely = dict.fromkeys(word for word in typed if len(word) <= _LONGEST_PATH and not word.startswith("-"))
    rules = PathRules(caller.worktree)
    return set(filter(None, (rules.relative(word, caller.cwd) for word in list(likely)[:_MOST_PATHS])))


def _texts(reported: str) -> list[str]:
    """The strings in a hook's JSON text. Truncated JSON does not parse, and is returned as one string."""
    try:
        values = [json.loads(reported)]
    except (ValueError, RecursionError):
        return [reported]
    for value in values:
        if isinstance(value, dict):
            values += (item for key, item in value.items() if not _is_content(key, value))
        elif isinstance(value, list):
            values += value
    return [value for value in values if isinstance(value, str)] or [reported]


def _is_content(key: str, arguments: dict[str, object]) -> bool:
    return key.lower().replace("_", "") in _CONTENT_KEYS and any("path" in name.lower() for name in arguments)


def covers(glob: str, path: str) -> bool:
    """As in a .gitignore: a glob with no slash matches at any depth, and a folder covers what it holds."""
    parts = path.split("/")
    places = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return any(_compiled(glob).verdict(place, place != path) for place in places)


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> IgnoreFile:
    return IgnoreFile([glob])
