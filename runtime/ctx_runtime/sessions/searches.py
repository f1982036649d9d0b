"""The trace of a search, from which the pack lists what was last found. It holds ids and no text."""

from collections.abc import Iterable

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.events import Event, observed
from ctx_runtime.model.identity import path_id
from ctx_runtime.store.index.reader import Reader

# Its subject is the worktree: an MCP server is seldom told which conversation it serves.
_SEARCH_MADE = "search.made"
_KEPT = 5


def searched(caller: Caller, hit_ids: Iterable[str]) -> Event:
    body = {"session": caller.session, "ids": list(hit_ids)[:_KEPT]}
    return observed(_SEARCH_MADE, path_id(caller.worktree), body)


def latest_hits(store: Reader, caller: Caller, session: str | None, since: str) -> list[str]:
    for search in store.activity(_SEARCH_MADE, path_id(caller.worktree), limit=20):
        if search.at >= since and search.body["session"] in (None, session, caller.session):
            return list(search.body["ids"])
    return []
