"""Turn a hook's event into a stored turn.

The events are returned with the hook's read and written afterwards, so that no host waits for the disk.
"""

import json
from typing import Literal

from attrs import evolve

from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import HostEvent
from ctx_runtime.model.events import Event
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.ingest import ingest
from ctx_runtime.sessions.tool_calls import with_call
from ctx_runtime.store.index.reader import Reader

Moment = Literal["user", "assistant", "tool"]


def captured(store: Reader, caller: Caller, role: Moment, event: HostEvent) -> list[Event]:
    """The events that record the turn. There are none in the v1 fallback, where the hook uses the inbox."""
    if not store.settings[CAPTURE] or store.project.mode != "v2":
        return []
    return ingest(store, caller, [turn_from_hook(caller, role, event)], "capture")[1]


def turn_from_hook(caller: Caller, role: Moment, event: HostEvent) -> RawTurn:
    """The prompt, answer or tool call that a hook reports, not yet redacted."""
    turn = RawTurn(
        session=caller.session or f"{caller.host}-{caller.now[:10]}",
        source_id=(event.tool_use_id if role == "tool" else event.prompt_id) or "",
        at=caller.now,
        role=role,
        host=caller.host,
        branch=caller.branch,
        text=event.prompt if role == "user" else event.answer,
        omitted_chars=max(event.omitted_chars, 0),
    )
    if role != "tool":
        return turn
    try:
        arguments = json.loads(event.tool_input)
    except (ValueError, RecursionError):
        arguments = event.tool_input
    call = with_call(
        turn, event.tool_name or "tool", arguments if isinstance(arguments, dict) else event.tool_input
    )
    return evolve(call, text=event.tool_output, outcome="failed" if event.failed else "ok")
