"""The messages between a client and the service: one JSON text frame each way.

    {"id": "...", "op": "context.orient", "args": {...}, "origin": {"worktree", "cwd", "channel", ...}}
    {"id": "...", "result": ...}   or   {"id": "...", "error": {"code", "message"}}

The client chooses the id and repeats it on a retry, by whichever route. The writer applies a write with a
given id only once, so retrying is always safe.
"""

from __future__ import annotations

import os

from ctx_runtime.base.errors import CtxError, InvalidRequest, error_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Message = dict[str, Any]

HOST = "127.0.0.1"
MESSAGE_LIMIT = 16 * 1024 * 1024
# The header in which the service proves who it is; see `lease`.
PROOF_HEADER = "X-Ctx-Proof"

# Requests to the service itself, which are not in the table of operations.
STATUS, STOP, RELOAD = "runtime.status", "runtime.stop", "runtime.reload"


def request(operation: str, arguments: object, origin: Message, request_id: str | None = None) -> Message:
    return {"id": request_id or os.urandom(16).hex(), "op": operation, "args": arguments, "origin": origin}


def dumps(value: object) -> str:
    # Imported here because hooks load this module, and bring their own encoder.
    import json

    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def encode_request(message: Message, encode: Callable[[object], str] = dumps) -> bytes:
    try:
        data = encode(message).encode("utf-8", "backslashreplace")
    except RecursionError:
        raise InvalidRequest("the arguments are nested more than 64 deep") from None
    except (TypeError, ValueError) as error:
        raise InvalidRequest(f"the arguments are not JSON: {error}") from None
    if len(data) > MESSAGE_LIMIT:
        raise InvalidRequest(f"the request is over the limit of {MESSAGE_LIMIT >> 20} MiB; send less at once")
    return data


def reply(request_id: object, result: object, error: CtxError | None) -> Message:
    if error:
        return {"id": request_id, "error": {"code": error.code, "message": str(error)}}
    return {"id": request_id, "result": result}


def as_reply(message: object) -> Message:
    """Raises ValueError unless `result_of` can read it."""
    if isinstance(message, dict):
        if "result" in message and "error" not in message:
            return message
        error = message.get("error")
        if isinstance(error, dict) and all(isinstance(error.get(key), str) for key in ("code", "message")):
            return message
    raise ValueError("its reply makes no sense")


def result_of(message: Message) -> Any:
    """Return the result in a reply, or raise the error in it."""
    if "error" in message:
        raise error_for(message["error"]["code"], message["error"]["message"])
    return message["result"]
