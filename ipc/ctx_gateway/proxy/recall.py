"""Ask a project's service what to add to a request. Every function here may block.

New prompts and tool results are sent to the same operations that hooks call, so a proxied agent is given
what a hooked one would be.
"""

import time
from collections.abc import Iterator

from ctx_gateway.proxy.dialects import Entry, Prompt
from ctx_ipc import wire
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.host_event import PROMPT, TOOL, TURN_END, HookEvent
from ctx_ipc.launcher import wake, why_not_wake
from ctx_ipc.offline_capture import queue_turn
from ctx_ipc.routes import retire_older_service, without_service
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.convert import Json
from ctx_runtime.store.proxy_files import Addition
from ctx_runtime.text.frame import ADVICE

_SERVICE_SECONDS = 4.0
_POLL_SECONDS = 0.02


def active_rules(client: StoreClient) -> Addition | None:
    return _ask(client, "hook.rules", {})


def changed_rules(rules: Addition | None, *, had_rules: bool) -> Iterator[Addition]:
    """For the newest message of a running conversation, whose system prompt may not change."""
    if had_rules:
        yield Addition(f"{ADVICE}the user's rules have changed, and those given earlier no longer hold.")
    if rules:
        yield rules


def current_task(client: StoreClient) -> Addition | None:
    # `clear`, because a session that has been here before no longer holds what it was given.
    return _ask(client, "hook.start", {"source": "clear"})


def bearing_on(client: StoreClient, entry: Entry, anchor: str) -> Addition | None:
    if isinstance(entry, Prompt):
        event = HookEvent(PROMPT, None, None, prompt=entry.typed, promptId=anchor)
        return _ask(client, "hook.prompt", event.fields)
    found = {"toolName": entry.name, "toolInput": entry.arguments, "toolOutput": entry.output}
    event = HookEvent(TOOL, None, None, toolUseId=entry.call_id, failed=entry.failed, **found)
    return _ask(client, "hook.tool", event.fields)


def record_answer(client: StoreClient, answer: str) -> None:
    _ask(client, "hook.answer", HookEvent(TURN_END, None, None, answer=answer).fields)


def _ask(client: StoreClient, operation: str, fields: Json) -> Addition | None:
    """Advice with nothing recalled beside it is no reason to touch a request."""
    answer = _answer(client, operation, fields | {"rulesApart": True})
    if all(line.startswith(ADVICE) for line in answer["text"].splitlines()):
        return None
    return Addition(answer["text"], tuple(answer.get("records", ())))


def _answer(client: StoreClient, operation: str, fields: Json) -> Json:
    """Wait for a service that can be woken: the v1 files do not know what a conversation has been given."""
    message, deadline = wire.request(operation, fields, client.origin), time.monotonic() + _SERVICE_SECONDS
    while True:
        try:
            return dict(client.send(message, _SERVICE_SECONDS))
        except Unreachable as failure:
            if isinstance(failure, Unresponsive):
                raise Unavailable(f"the project's service is out of reach: {failure}") from None
            if can_wake := not why_not_wake(client.layout):
                retire_older_service(client)
            if not (can_wake and time.monotonic() < deadline and wake(client.layout)):
                queue_turn(client, operation, fields)
                return dict(without_service(client, message, failure))
        time.sleep(_POLL_SECONDS)
