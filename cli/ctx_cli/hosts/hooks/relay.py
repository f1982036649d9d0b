"""From a neutral event to its operation, and back to the text for the agent."""

from __future__ import annotations

import os

from ctx_cli.hosts.hooks.time_limit import hook_seconds
from ctx_ipc import quick_json, wire
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.host_event import COMPACT, END, PROMPT, START, TOOL, TURN_END
from ctx_ipc.transport import Transport
from ctx_runtime.workspace.layout import Layout, Place, locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctx_cli.hosts.hooks.adapters import Adapter
    from ctx_ipc.host_event import HookEvent, Payload

OPERATIONS = {
    START: "hook.start",
    PROMPT: "hook.prompt",
    TOOL: "hook.tool",
    COMPACT: "hook.compact",
    TURN_END: "hook.answer",
    END: "hook.end",
}
NO_STORE = "ctx: this project has ctx's hooks but no store yet. Ask the user to run `ctx setup`."
# What is left of the hook's time after this is for reading the v1 files.
_TIMEOUT_SHARE = 1 / 2
_MEMORY_FILES = ("knowledge.json", "deadends.json")


class HookRelay:
    def __init__(self) -> None:
        self._unserved: Transport | None = None

    def text_for(self, adapter: Adapter, event: HookEvent) -> str:
        # Qwen repeats the prompt event, empty, after each tool call.
        if event.name not in OPERATIONS or (event.name == PROMPT and "prompt" not in event.fields):
            return ""
        if event.name == TURN_END and "answer" not in event.fields:
            return ""
        place = locate(event.cwd)
        said = []
        if not place.layout.initialized:
            from ctx_runtime.store.home import user_place

            if event.name == START and _has_our_hooks(place.worktree, adapter):
                said.append(NO_STORE)
            # The user's own Memory holds outside any project too.
            place = Place(user_place().layout.root, place.worktree, place.cwd)
            if not place.layout.migrated:
                return "".join(said)
        patience = _TIMEOUT_SHARE * hook_seconds()
        client = Transport(
            place, "hook", host=adapter.name, session=event.session, timeout=patience, dumps=quick_json.dumps
        )
        names = (START, event.name) if event.also_starts else (event.name,)
        said += [self._ask(client, OPERATIONS[name], event.fields) for name in names]
        return "\n".join(filter(None, said))

    def leave(self) -> None:
        """Called last, even if the time ran out: a store too large to read in time needs the service most."""
        if self._unserved:
            from ctx_cli.hosts.hooks.offline import wake_if_allowed

            wake_if_allowed(self._unserved.layout)

    def _ask(self, client: Transport, operation: str, fields: Payload) -> str:
        message = wire.request(operation, fields, client.origin)
        try:
            return str(client.send(message)["text"])
        except Unreachable as failure:
            has_nothing_to_ask = operation in (OPERATIONS[TURN_END], OPERATIONS[END]) or (
                operation == OPERATIONS[TOOL]
                and not ("failed" in fields or "effect" in fields or _may_have_triggers(client.layout))
            )
            # Reading the settings is dear, and a store that has never captured has no such folder.
            if not has_nothing_to_ask or os.path.isdir(client.layout.path("journal/turns")):
                from ctx_ipc.offline_capture import queue_turn

                if queue_turn(client, operation, fields) and not isinstance(failure, Unresponsive):
                    self._unserved = client
            if has_nothing_to_ask:
                return ""
            from ctx_cli.hosts.hooks.offline import answer_without_service

            self._unserved = None if isinstance(failure, Unresponsive) else client
            return str(answer_without_service(client, message, failure)["text"])


def _may_have_triggers(layout: Layout) -> bool:
    """Told from the bytes of the v1 files, since opening the store after every tool call is dear."""
    import mmap

    from ctx_runtime.store.home import user_layout

    for path in (store.path(name) for store in (layout, user_layout()) for name in _MEMORY_FILES):
        try:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if data.find(b'"triggers"') >= 0:
                    return True
        except (OSError, ValueError):
            continue
    return False


def _has_our_hooks(worktree: str, adapter: Adapter) -> bool:
    # In the home folder, that file holds the user's hooks for all projects.
    if adapter.project_file is None or worktree == os.path.realpath(os.path.expanduser("~")):
        return False
    path = os.path.join(worktree, adapter.project_file)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        settings = file.read(1 << 20).replace(b"\0", b"")
    return b"fluffy-context:1:" in settings or b"ctx hook " in settings
