"""Capture a turn while the service is down: scrub it, and queue it in the inbox for the next writer."""

from attrs import evolve

from ctx_ipc import inbox, wire
from ctx_ipc.transport import Transport
from ctx_runtime.api.requests import Origin
from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.model.conversation import HostEvent
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.sessions.capture import Moment, turn_from_hook
from ctx_runtime.sessions.ingest import storable
from ctx_runtime.store.config import SettingsFiles

_ROLES: dict[str, Moment] = {"hook.prompt": "user", "hook.tool": "tool", "hook.answer": "assistant"}


def queue_turn(client: Transport, operation: str, fields: Json, at: str | None = None) -> bool:
    """Return whether a turn was queued. A failure is not raised: the agent should still get its context."""
    try:
        if operation not in _ROLES or not SettingsFiles(client.layout).load()[CAPTURE]:
            return False
        caller = from_json(client.origin, Origin).caller()
        caller = evolve(caller, now=at or caller.now)
        turns = storable(caller, [turn_from_hook(caller, _ROLES[operation], from_json(fields, HostEvent))])
        if turns:
            inbox.enqueue(
                client.place, wire.request("turn.capture", {"turns": to_json(turns)}, client.origin), caller
            )
    except CtxError:
        return False
    return bool(turns)
