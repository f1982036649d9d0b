"""Events about a session other than its turns.

Its start and end schedule extraction. A search is recorded by the ids of its hits, with no text, so that the
Context Pack can list what was last found.
"""

from collections.abc import Iterable, Sequence

from ctx_runtime.base.settings import EXTRACTION_MODE
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import Event, observed
from ctx_runtime.model.extraction import MODE_FIXED, SESSION_ENDED
from ctx_runtime.model.identity import path_id
from ctx_runtime.model.turn import Turn, turn_id_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns


def about_session(type: str, session: str, body: Json) -> Event:
    return Event("turns", type, turn_id_of(session, "") + "-extraction", {"session": session} | body)


def beginnings(store: Reader, arriving: Sequence[Turn]) -> list[Event]:
    """Record each new session's extraction mode, so that changing the setting later leaves it alone."""
    mode = store.settings[EXTRACTION_MODE]
    sessions = dict.fromkeys(turn.session for turn in arriving) if mode != "session" else ()
    return [about_session(MODE_FIXED, s, {"mode": mode}) for s in sessions if not Turns(store).has(s)]


def ending(store: Reader, caller: Caller) -> list[Event]:
    if caller.session and Turns(store).has(caller.session):
        return [about_session(SESSION_ENDED, caller.session, {})]
    return []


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
