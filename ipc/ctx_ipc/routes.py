"""The way of a request when the service has not answered.

situation                          read                      write
service down, enabled              v1 files; wake it         wake it, then over IPC
service disabled or cannot start   v1 files                  take the lock, run in process
lock held, service out of reach    v1 files                  the inbox
"""

import gc
import os
import sys
import time
from contextlib import suppress
from typing import Any

from ctx_ipc import wire
from ctx_ipc.client import ANSWER_SECONDS, Client
from ctx_ipc.connection import OutOfReach, Silent
from ctx_ipc.decoding import envelope_of
from ctx_ipc.lease import read_lease
from ctx_ipc.waking import wake, why_not_wake
from ctx_runtime.errors import CtxError, StoreDamaged, Unavailable
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import STREAMS
from ctx_runtime.operations.execution import run_read, unwritable
from ctx_runtime.operations.requests import Request
from ctx_runtime.store.fallback import read_without_service
from ctx_runtime.store.founding import read_identity
from ctx_runtime.store.layout import Layout
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.reader import Reader
from ctx_runtime.store.store import MAY_BE_SAVED
from ctx_runtime.store.v1_intake import read_manifest

_POLL_SECONDS = 0.02
# For the lock's holder to start answering, or to let go. A migration or a rebuild can take this long.
_HOLDER_SECONDS = 60
# For a service that holds the lock and the lease, but refuses connections. It may be on its way out.
_REFUSAL_SECONDS = 0.3
_RECEIPT_SECONDS = 2
# For a woken service to take the lock. It may have been killed, and writing in process is always safe.
_WAKING_SECONDS = 3


def without_service(client: Client, message: Json, failure: OutOfReach) -> Any:
    layout = client.layout
    layout.require()
    request = envelope_of(message).request()
    operation = request.operation
    if operation.kind == "read" and operation.prefers_index and _has_more_than_v1_files(layout):
        with suppress(Unavailable):
            return _by_a_writer(client, message, request, failure)
        return _read_v1_files(client, request, failure)
    if operation.kind == "read" and not (operation.needs_index and layout.migrated):
        return _read_v1_files(client, request, failure)
    return _by_a_writer(client, message, request, failure)


def retire_older_service(client: Client) -> bool:
    """Ask a service of an older release to stop. Says whether there was one that agreed."""
    lease = read_lease(client.layout)
    if lease is None or not lease.is_older:
        return False
    try:
        client.ask_service(wire.STOP, any_version=True)
    except OutOfReach:
        return False
    return True


def _has_more_than_v1_files(layout: Layout) -> bool:
    """By the folders alone, since with no service what was captured may still be in the inbox."""
    streams = (name for name in STREAMS if name not in ("records", "activity"))
    return layout.migrated and any(os.path.isdir(os.path.join(layout.journal, name)) for name in streams)


def _by_a_writer(client: Client, message: Json, request: Request, failure: OutOfReach) -> Any:
    layout, operation = client.layout, request.operation
    # A store of a newer format is refused before even a lock file is made in it.
    read_identity(layout)
    read_manifest(layout)
    failures = [failure]
    try:
        return _reach_a_writer(client, message, request, failures)
    except (Unavailable, StoreDamaged) as error:
        if operation.kind == "read" or not any(failure.may_have_arrived for failure in failures):
            raise
        cause = str(error).partition("; nothing was saved")[0].removesuffix(f"; {MAY_BE_SAVED}")
        raise type(error)(f"the service did not answer, and then: {cause}; {MAY_BE_SAVED}") from None


def _read_v1_files(client: Client, request: Request, failure: OutOfReach) -> Any:
    layout = client.layout

    def read(store: Reader) -> Any:
        # The journal of a migrated store stands in for a bad file. Here, the answer would just be short.
        if not layout.migrated and request.caller.channel == "cli" and store.project.faults:
            print("ctx: warning: part of the store cannot be read; see `ctx doctor`", file=sys.stderr)
        return run_read(store, request).unwrap()

    # Loading a store makes many objects and no garbage, so collecting meanwhile is a third of the cost.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return read_without_service(layout, f"the service is out of reach: {failure}", read)
    except OSError as error:
        raise Unavailable(f"cannot read {error.filename or layout.folder}: {error.strerror}") from None
    finally:
        if collecting:
            gc.enable()
        if layout.migrated and not why_not_wake(layout):
            _wake_for_next_time(client, failure)


def _wake_for_next_time(client: Client, failure: OutOfReach) -> None:
    try:
        read_identity(client.layout)
        # With no lease there is no need to touch the lock, and a read should disturb no writer.
        if (
            read_lease(client.layout) is None
            or WriterLock(client.layout).is_free()
            or (not isinstance(failure, Silent) and retire_older_service(client))
        ):
            wake(client.layout)
    except (OSError, CtxError):
        return


def _reach_a_writer(client: Client, message: Json, request: Request, failures: list[OutOfReach]) -> Any:
    """Each further attempt that fails is added to `failures`."""
    layout, lock = client.layout, WriterLock(client.layout)
    deadline = time.monotonic() + (client.patience or _HOLDER_SECONDS)
    is_write = request.operation.kind == "write"
    has_other_way = is_write or (request.operation.prefers_index and not request.operation.needs_index)
    reachable_at = woken_at = time.monotonic()
    while time.monotonic() < deadline and not (has_other_way and isinstance(failures[-1], Silent)):
        try:
            free = lock.acquire()
        except OSError as error:
            if not is_write:
                raise unwritable(layout.folder, error) from None
            return _through_inbox(client, message, request, None)
        if free:
            overdue = time.monotonic() - woken_at > _WAKING_SECONDS
            if why_not_wake(layout) or overdue or not wake(layout):
                from ctx_ipc.in_process import run_in_process

                return run_in_process(layout, lock, _afresh(message))
            lock.release()
        if free or read_lease(layout) is None or retire_older_service(client):
            reachable_at = time.monotonic()
        elif time.monotonic() - reachable_at > (_REFUSAL_SECONDS if has_other_way else _HOLDER_SECONDS / 20):
            break
        time.sleep(_POLL_SECONDS)
        try:
            return client.send(message, ANSWER_SECONDS if is_write else None)
        except OutOfReach as again:
            failures.append(again)
    if is_write:
        return _through_inbox(client, message, request, lock)
    raise Unavailable(
        f"{request.operation.name} needs the service, which holds the store but is out of reach "
        f"({failures[-1]}); run it outside any sandbox, or see `ctx runtime status`"
    )


def _afresh(message: Json) -> Request:
    """The request with the time and the branch of now, after whatever wait there has been."""
    return envelope_of(message).request()


def _through_inbox(client: Client, message: Json, request: Request, lock: WriterLock | None) -> Any:
    from ctx_ipc import inbox
    from ctx_ipc.in_process import drain_inbox

    path = inbox.drop(client.place, message, request.caller)
    deadline = time.monotonic() + min(client.patience or _RECEIPT_SECONDS, _RECEIPT_SECONDS)
    while (receipt := inbox.take_receipt(path)) is None:
        if time.monotonic() > deadline:
            return {"status": "queued", "requestId": request.id, "path": path}
        # The letter is on disk and will be applied, so no failure from here on may be called a refusal.
        with suppress(OSError, Unavailable, StoreDamaged):
            if lock and lock.acquire():
                drain_inbox(client.layout, lock)
        time.sleep(_POLL_SECONDS)
    return wire.result_of(receipt)
