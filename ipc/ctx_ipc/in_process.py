"""Act as the store's writer in this process, when no service runs.

The caller takes the lock. The store is opened, its other histories, the Markdown mirror and the inbox are
applied first so that earlier writes keep their order, and then the request runs through the same handler as
in the service.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ctx_ipc import inbox
from ctx_runtime.api.histories import merge_histories
from ctx_runtime.mirror.sync import sync_or_log
from ctx_runtime.operations.execution import (
    run_maintenance,
    run_read,
    run_writes,
    unwritable,
    with_sound_store,
)
from ctx_runtime.operations.table import Request
from ctx_runtime.store.index.failures import STORAGE_FAILURES
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.store import Store
from ctx_runtime.workspace.layout import Layout

log = logging.getLogger(__name__)


def run_in_process(layout: Layout, lock: WriterLock, request: Request) -> Any:
    """Run the request under a lock that is already held, and release it."""
    with opened_store(layout, lock) as store:
        if request.operation.kind == "write":
            return run_writes(store, [request])[0].unwrap()
        if request.operation.kind == "maintenance":
            return run_maintenance(store, request).unwrap()
        answer = with_sound_store(store, lambda: run_read(store.index, request))
        run_writes(store, [answer.traces])
        return answer.unwrap()


def drain_inbox(layout: Layout, lock: WriterLock) -> None:
    """Apply what is waiting, under a lock that is already held, and release it."""
    with opened_store(layout, lock):
        pass


def open_store(layout: Layout, lock: WriterLock) -> Store:
    try:
        return Store(layout, lock)
    except STORAGE_FAILURES as error:
        raise unwritable(layout.folder, error) from error


@contextmanager
def opened_store(layout: Layout, lock: WriterLock) -> Iterator[Store]:
    """Open the store under a lock that is already held, and release it at the end."""
    try:
        store = open_store(layout, lock)
        try:
            with_sound_store(store, lambda: merge_histories(store))
            sync_or_log(store)
            apply_inbox(store)
            yield store
            sync_or_log(store)
        finally:
            store.close()
    finally:
        lock.release()


def apply_inbox(store: Store) -> None:
    """A failure in the inbox does not block the caller's own request."""
    try:
        while messages := inbox.collect(store.layout):
            answers = run_writes(store, [message.request for message in messages])
            applied = [
                inbox.answer(message, answer) for message, answer in zip(messages, answers, strict=True)
            ]
            if not all(applied):
                return
    except OSError as error:
        log.info("the inbox is left for the next writer: %s", error)
