"""The life of `ctx hook HOST EVENT`: whatever happens, one valid reply and exit status 0, in time.

Every prompt pays for what this imports. Threads come from `_thread`, which is built in, and they keep the
time on every platform, whatever it is that blocks.
"""

from __future__ import annotations

import _thread
import os
import time

from ctx_cli.hosts.hooks.adapters import adapter_for, event_named
from ctx_cli.hosts.hooks.relay import HookRelay
from ctx_cli.hosts.hooks.time_limit import hook_seconds
from ctx_ipc import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ctx_ipc.host_event import Payload

_INPUT_SHARE = 7 / 16
_INPUT_LIMIT = 64 << 20


def run(arguments: list[str]) -> NoReturn:
    deadline = time.monotonic() + hook_seconds()
    host, name, *_ = (*arguments, "", "")
    adapter = adapter_for(host)
    event = event_named(name, adapter) if adapter else None
    relay = HookRelay()
    # The reply so far. Whatever stands here when the time is up is printed.
    replies = [adapter.reply(event, {}, "") if adapter else {}]
    debugging = bool(os.environ.get("CTX_DEBUG"))

    def answer() -> None:
        payload = _read_payload()
        if adapter and event and payload is not None and (heard := adapter.read(event, payload)):
            replies.append(adapter.reply(event, payload, relay.text_for(adapter, heard)))

    try:
        if not debugging:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        _within(deadline - time.monotonic(), answer)
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(quick_json.dumps(replies[-1]).encode() + b"\n")
        relay.leave()
    finally:
        # A thread may still be blocked, and tidying up the interpreter would only cost time.
        os._exit(0)


def _within(seconds: float, work: Callable[[], None]) -> None:
    """Wait that long at most. Work that fails has simply ended; CTX_DEBUG shows why."""
    done = _thread.allocate_lock()
    done.acquire()

    def worker() -> None:
        try:
            work()
        except Exception:
            if os.environ.get("CTX_DEBUG"):
                import traceback

                traceback.print_exc()
        finally:
            done.release()

    _thread.start_new_thread(worker, ())
    done.acquire(timeout=max(seconds, 0))


def _read_payload() -> Payload | None:
    """None for input that is broken. No input at all is an event with no fields."""
    data = bytearray()
    whole: list[Payload] = []

    def read() -> None:
        while not whole and len(data) < _INPUT_LIMIT and (chunk := os.read(0, 1 << 20)):
            data.extend(chunk)
            # A host may leave the pipe open, so the end of the object must do for the end of the input.
            if chunk.rstrip(b" \t\r\n\0").endswith(b"}") and (payload := _parse(data)) is not None:
                whole.append(payload)

    if not os.isatty(0):
        _within(_INPUT_SHARE * hook_seconds(), read)
    if whole:
        return whole[0]
    return _parse(data) if data.strip() else {}


def _parse(data: bytearray) -> Payload | None:
    try:
        payload = quick_json.loads(bytes(data), strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None
