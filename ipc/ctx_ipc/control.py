"""Start, stop and query a store's service.

No process is ever signalled, because the pid in a lease may have been reused. A service is asked to stop
over its connection, and has stopped when the store's lock is free.
"""

import os
import time

from ctx_ipc import wire
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.launcher import is_waking, require_reachable_holder, spawn, start_failure, why_not_wake
from ctx_ipc.lease import read_lease
from ctx_ipc.transport import Transport
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.system import make_private_folder, remove_file, replace_file
from ctx_runtime.model.convert import Json
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.workspace.layout import Layout

_UNLOCK_SECONDS = 2
_POLL_SECONDS = 0.01
_START_SECONDS = 600
_STOP_SECONDS = 60
_UNREACHABLE_SECONDS = 3


def status(client: Transport) -> Json:
    layout = client.layout
    layout.require()
    try:
        live = client.ask_service(wire.STATUS, any_version=True) | {"state": "running"}
    except Unreachable as failure:
        state, advice = _why_not_running(layout, failure)
        live = {"running": False, "state": state, "advice": advice, "lease": None, "actors": {}}
    return {
        "projectRoot": layout.root,
        "v2Present": layout.migrated,
        "enabled": layout.enabled,
        "migrated": layout.migrated,
        **live,
    }


def _why_not_running(layout: Layout, failure: Unreachable) -> tuple[str, str]:
    """The state, and what to do about it."""
    if isinstance(failure, Unresponsive) and (lease := read_lease(layout)):
        return "unresponsive", (
            f"The service (pid {lease.fields.get('pid')}) does not answer: it is suspended or very busy. "
            "Writes wait for it. Resume that process, or end it and run `ctx runtime start`."
        )
    if not layout.enabled:
        return "disabled", "The service is not running. It is disabled, until `ctx runtime enable`."
    if is_waking(layout):
        return "starting", "The service is starting."
    return "stopped", "The service is not running. The next use wakes it, and so does `ctx runtime start`."


def start(client: Transport, *, stay: bool = True) -> Json:
    """Returns once a service of this release or a newer one answers. With `stay`, it outlasts idleness."""
    layout = client.layout
    require_startable(layout)
    require_reachable_holder(layout)
    if (lease := read_lease(layout)) and lease.is_older:
        stop(client)
    process = None
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        try:
            client.ask_service(wire.RELOAD, {"stay": stay}, any_version=True)
            # The answer may have come from a service that was shutting down.
            if (state := status(client))["running"]:
                return state
        except Unreachable as failure:
            require_startable(layout)
            if process is None:
                remove_file(layout.waking)
                process = spawn(layout, exits_when_idle=not stay)
            elif process.poll():
                cause = start_failure(layout).strip("\0") or f"see {layout.log}"
                raise Unavailable(f"the service could not start: {cause}") from None
            elif process.poll() == 0:
                # Another service holds the lock. It may be unreachable, or only shutting down.
                _await_holder(client, failure)
                process = None
        time.sleep(_POLL_SECONDS)
    raise Unavailable(f"the service is still starting; see {layout.log}")


def stop(client: Transport) -> Json:
    """Returns once the service has written everything out and released the lock."""
    layout = client.layout
    layout.require()
    require_reachable_holder(layout)
    deadline = time.monotonic() + _STOP_SECONDS
    instance = _ask_to_stop(client, deadline)
    while instance and (lease := read_lease(layout)) and lease.fields.get("instanceId") == instance:
        if WriterLock(layout).is_free():
            break
        if time.monotonic() > deadline:
            raise Unavailable(f"the service is still stopping; see {layout.log}")
        time.sleep(_POLL_SECONDS)
    # The service removes its lease just before it releases the lock. Any later holder is another writer.
    deadline = time.monotonic() + _UNLOCK_SECONDS
    while instance and not read_lease(layout) and _is_held(layout) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return status(client)


def set_enabled(client: Transport, enabled: bool) -> Json:
    layout = client.layout
    require_migrated(layout)
    if enabled:
        remove_file(layout.disabled)
        return status(client)
    make_private_folder(layout.run)
    replace_file(layout.disabled, [])
    return stop(client)


def reload(client: Transport) -> None:
    """Have a running service act on changed settings now, and not at its next poll."""
    try:
        client.ask_service(wire.RELOAD)
    except Unreachable:
        return


def renew(client: Transport) -> None:
    """Replace a running service, so that it gets the caller's environment variables."""
    state = status(client)
    if state["running"] and not why_not_wake(client.layout):
        stop(client)
        if not state["lease"]["exitsWhenIdle"]:
            start(client)


def require_migrated(layout: Layout) -> None:
    layout.require()
    if read_identity(layout) is None:
        raise InvalidRequest("this store was made by the TypeScript tool; run `ctx migrate v1 --apply` first")


def require_startable(layout: Layout) -> None:
    require_migrated(layout)
    if not layout.enabled:
        raise InvalidRequest("the service is disabled; run `ctx runtime enable` first")


def _ask_to_stop(client: Transport, deadline: float) -> str | None:
    """Return the id of the instance that agreed to stop, if any. Waits for one that is still starting."""
    layout = client.layout
    while True:
        try:
            return str(client.ask_service(wire.STOP, any_version=True)["instanceId"])
        except Unreachable as failure:
            if read_lease(layout):
                _await_holder(client, failure)
        if not is_waking(layout) and not _is_held(layout):
            return None
        if time.monotonic() > deadline:
            raise Unavailable(f"the store is busy, perhaps with a service that is starting; see {layout.log}")
        time.sleep(_POLL_SECONDS)


def _is_held(layout: Layout) -> bool:
    try:
        return os.path.exists(layout.lock) and not WriterLock(layout).is_free()
    except OSError:
        return False


def _await_holder(client: Transport, failure: Unreachable) -> None:
    """Returns once the service that has the lease answers, or is gone."""
    layout, waited_for, deadline = client.layout, None, 0.0
    while not WriterLock(layout).is_free() and (lease := read_lease(layout)):
        if status(client)["running"]:
            return
        if lease.token != waited_for:
            waited_for, deadline = lease.token, time.monotonic() + _UNREACHABLE_SECONDS
        elif time.monotonic() > deadline:
            raise Unavailable(
                f"the service (pid {lease.fields.get('pid')}) holds the store but is out of reach "
                f"({failure}); run this outside any sandbox, or end that process"
            )
        time.sleep(_POLL_SECONDS)
