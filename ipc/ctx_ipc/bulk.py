"""Run many maintenance operations in a row, as a team sync does, without reopening the store for each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ctx_ipc import wire
from ctx_ipc.client import StoreClient
from ctx_ipc.envelope import envelope_of
from ctx_ipc.in_process import apply_inbox, opened_store
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.model.convert import Json
from ctx_runtime.operations.execution import run_maintenance, unwritable
from ctx_runtime.store.lock import WriterLock


@contextmanager
def as_the_writer(client: StoreClient) -> Iterator[Callable[[str, Json], Any]]:
    """Yield a function that runs an operation: in this process, if no service runs and none may start."""
    layout, lock = client.layout, WriterLock(client.layout)
    try:
        is_writer = why_not_wake(layout) and lock.acquire()
    except OSError as error:
        raise unwritable(layout.folder, error) from None
    if not is_writer:
        yield client.call_here
        return

    def call(operation: str, arguments: Json) -> Any:
        apply_inbox(store)
        request = envelope_of(wire.request(operation, arguments, client.origin)).request()
        return run_maintenance(store, request).unwrap()

    with opened_store(layout, lock) as store:
        yield call
