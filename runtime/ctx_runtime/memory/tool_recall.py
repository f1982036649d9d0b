"""The Memory that bears on a tool call: the Deadends that name its command, and what is known of its files.

Both are exact look-ups in the index, with no search and no gate, since they run on every call. A file counts
when it is read as well as when it is changed: hosts show a hook's text only with the tool's result, so the
read that comes before an edit is the last moment at which the model can be told.
"""

from collections.abc import Iterator

from ctx_runtime.memory.access import Memories
from ctx_runtime.model.memory import RULE, Deadend, Memory, type_of
from ctx_runtime.store.index.attributes import ANCHORED_TO, APPLIES_TO, NAMES_PROGRAM
from ctx_runtime.text.named_commands import named_commands
from ctx_runtime.workspace.path_rules import with_parents
from ctx_runtime.workspace.tool_use import ToolUse

_MOST_FILES = 20
# Of the records that are tied to one path, this many of the newest are ranked.
_MOST_RANKED = 50


def deadends_against(memories: Memories, use: ToolUse) -> Iterator[Memory]:
    """Newest first."""
    script = use.script.lower()
    named = (row for store in memories.stores for row in store.attribute(NAMES_PROGRAM, within=script))
    for deadend in memories.among(sorted({key for _, key in named} if script else (), reverse=True)):
        from ctx_runtime.text.command_patterns import runs

        patterns = named_commands(deadend.attempt) if isinstance(deadend, Deadend) else ()
        if any(runs(use.commands, pattern) for _, pattern in patterns):
            yield deadend


def known_of_files(memories: Memories, use: ToolUse, most: int) -> Iterator[tuple[str, Memory]]:
    """Each file's best few, with its path: those tied to the file before those of a folder, Deadends first.

    A rule is left out, since the conversation has had it from its start.
    """
    store = memories.store
    if not store.has_attribute(ANCHORED_TO, APPLIES_TO):
        return
    for path in use.in_project((*use.changed, *use.shown))[:_MOST_FILES]:
        best: list[Memory] = []
        for place in filter(None, with_parents(path)):
            tied = memories.among(store.tied_to(place, _MOST_RANKED))
            fresh = (memory for memory in tied if type_of(memory) != RULE and memory not in best)
            best += sorted(fresh, key=lambda memory: (not isinstance(memory, Deadend), -memory.reinforced))
        yield from ((path, memory) for memory in best[:most])
