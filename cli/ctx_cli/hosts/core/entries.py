"""The kinds of entry that we put in a host's configuration: how each is judged, added and taken out."""

import re
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.config.document import Document
from ctx_cli.hosts.core.config.tree import ABSENT, KeyPath, dotted, lookup
from ctx_cli.hosts.core.marker import State, is_marked, judge

_RUNS_HOOK = re.compile(r"""\bctx(?:\.exe)?["']? hook ([\w-]+ [\w-]+)""")
_RUNS_SERVER = re.compile(r"\b(?:ctx|fluffy-context)\b.*\bagent\W+serve\b")


@frozen
class Hook:
    """One element of the list `hooks.<host event>`: a handler, or a group that holds one."""

    host_event: str
    event: str
    element: dict[str, Any]

    @property
    def name(self) -> str:
        return f"hooks.{self.host_event}"

    def state(self, document: Document) -> State:
        states = {state for _, state in self._found(document)}
        ranked = (State.OUTDATED, State.CURRENT, State.EDITED)
        return next((state for state in ranked if state in states), State.MISSING)

    def install(self, document: Document) -> None:
        found = self._found(document)
        if not found:
            document.append(("hooks", self.host_event), self.element)
        for path, state in found:
            if state is State.OUTDATED:
                shared = len(path) > 3
                document.put(path, self.element["hooks"][0] if shared else self.element)

    def uninstall(self, document: Document, original: Any) -> None:
        for path, state in reversed(self._found(document)):
            if state.is_ours:
                document.remove(path, original)

    def _found(self, document: Document) -> list[tuple[KeyPath, State]]:
        found: list[tuple[KeyPath, State]] = []
        for index, element in enumerate(document.items(("hooks", self.host_event))):
            path: KeyPath = ("hooks", self.host_event, index)
            handlers = _handlers(element)
            for position, handler in enumerate(handlers):
                if not self._does_our_job(handler):
                    continue
                # Somebody may have added a handler of their own to our group; ours is judged without it.
                shared = len(handlers) > 1 and "hooks" in self.element
                state = judge({**element, "hooks": [handler]} if shared else element, self.element)
                place = (*path, "hooks", position) if shared else path
                found.append((place, State.EDITED if state is State.CONFLICT else state))
        return found

    def _does_our_job(self, handler: Any) -> bool:
        call = _RUNS_HOOK.search(str(lookup(handler, ("command",))))
        return is_marked(handler) or (call is not None and call[1] in _handlers(self.element)[0]["command"])


def _handlers(element: Any) -> list[Any]:
    grouped = lookup(element, ("hooks",))
    return grouped if isinstance(grouped, list) else [element]


@frozen
class _Keyed:
    path: KeyPath
    value: Any

    @property
    def name(self) -> str:
        return dotted(self.path)

    def install(self, document: Document) -> None:
        document.put(self.path, self.value)


@frozen
class Server(_Keyed):
    """Our MCP server, under its name."""

    def state(self, document: Document) -> State:
        if (found := document.get(self.path)) is ABSENT:
            return State.MISSING
        state = judge(found, self.value)
        return State.EDITED if state is State.CONFLICT and _RUNS_SERVER.search(repr(found)) else state

    def uninstall(self, document: Document, original: Any) -> None:
        document.remove(self.path, original)


@frozen
class Setting(_Keyed):
    """A value with no room for a marker. It may displace the host's default, which uninstalling puts back."""

    defaults: tuple[Any, ...] = (None,)
    otherwise: State = State.CONFLICT

    def state(self, document: Document) -> State:
        found = document.get(self.path)
        if found == self.value:
            return State.CURRENT
        return State.MISSING if found is ABSENT or found in self.defaults else self.otherwise

    def uninstall(self, document: Document, original: Any) -> None:
        if (displaced := lookup(original, self.path)) in self.defaults:
            document.put(self.path, displaced)
        else:
            document.remove(self.path, original)


@frozen
class Listed(_Keyed):
    """One item of a list. An allow-list (`only_if_used`) is never started: that would shut out all others."""

    only_if_used: bool = False

    def state(self, document: Document) -> State:
        return State.CURRENT if self.value in document.items(self.path) else State.MISSING

    def install(self, document: Document) -> None:
        document.append(self.path, self.value)

    def uninstall(self, document: Document, original: Any) -> None:
        document.remove((*self.path, document.items(self.path).index(self.value)), original)


Entry = Hook | Server | Setting | Listed
