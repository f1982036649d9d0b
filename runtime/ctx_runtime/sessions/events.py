"""The events that mark the start and the end of a session, by which extraction is scheduled."""

from collections.abc import Sequence

from ctx_runtime.base.settings import EXTRACTION_MODE
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import Event
from ctx_runtime.model.extraction import MODE_FIXED, SESSION_ENDED
from ctx_runtime.model.turn import Turn, turn_id_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns


def about_session(type: str, session: str, body: Json) -> Event:
    return Event("turns", type, turn_id_of(session, "") + "-extraction", {"session": session} | body)


def beginnings(store: Reader, arriving: Sequence[Turn]) -> list[Event]:
    """Fix the mode of each session that these turns begin."""
    mode = store.settings[EXTRACTION_MODE]
    sessions = dict.fromkeys(turn.session for turn in arriving) if mode != "session" else ()
    return [about_session(MODE_FIXED, s, {"mode": mode}) for s in sessions if not Turns(store).has(s)]


def ending(store: Reader, caller: Caller) -> list[Event]:
    if caller.session and Turns(store).has(caller.session):
        return [about_session(SESSION_ENDED, caller.session, {})]
    return []
