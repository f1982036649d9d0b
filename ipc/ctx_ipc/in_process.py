"""Being the writer for one request or one sync, when there is no service."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ctx_ipc import inbox, wire
from ctx_ipc.client import Client
from ctx_ipc.decoding import envelope_of
from ctx_ipc.waking import why_not_wake
from ctx_runtime.markdown.mirror import keep_level
from ctx_runtime.model.convert import Json
from ctx_runtime.operations.execution import run_read, run_upkeep, run_writes, unwritable, with_sound_store
from ctx_runtime.operations.requests import Request
from ctx_runtime.store.layout import Layout
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.store import Store

log = logging.getLogger(__name__)


def run_in_process(layout: Layout, lock: WriterLock, request: Request) -> Any:
    """Run the request under a lock that is already held, and release it."""
    with _opened(layout, lock) as store:
        if request.operation.kind == "write":
            return run_writes(store, [request])[0].unwrap()
        if request.operation.kind == "upkeep":
            return run_upkeep(store, request).unwrap()
        answer = with_sound_store(store, lambda: run_read(store.index, request))
        run_writes(store, [answer.traces])
        return answer.unwrap()


@contextmanager
def as_the_writer(client: Client) -> Iterator[Callable[[str, Json], Any]]:
    """A way to run many upkeep operations. With no service to wake, the store is opened once for them all."""
    layout, lock = client.layout, WriterLock(client.layout)
    if not (why_not_wake(layout) and _took(layout, lock)):
        yield client.call_here
        return

    def call(operation: str, arguments: Json) -> Any:
        _drain(store)
        request = envelope_of(wire.request(operation, arguments, client.origin)).request()
        return run_upkeep(store, request).unwrap()

    with _opened(layout, lock) as store:
        yield call


def drain_inbox(layout: Layout, lock: WriterLock) -> None:
    """Apply what is waiting, under a lock that is already held, and release it."""
    with _opened(layout, lock):
        pass


def open_store(layout: Layout, lock: WriterLock) -> Store:
    try:
        return Store(layout, lock)
    except (OSError, sqlite3.Error) as error:
        raise unwritable(layout.folder, error) from error


def _took(layout: Layout, lock: WriterLock) -> bool:
    try:
        return lock.acquire()
    except OSError as error:
        raise unwritable(layout.folder, error) from None


@contextmanager
def _opened(layout: Layout, lock: WriterLock) -> Iterator[Store]:
    try:
        store = open_store(layout, lock)
        try:
            keep_level(store)
            _drain(store)
            yield store
            keep_level(store)
        finally:
            store.close()
    finally:
        lock.release()


def _drain(store: Store) -> None:
    """Trouble with someone else's letter does not stand in the way of the caller's own request."""
    try:
        while letters := inbox.collect(store.layout):
            answers = run_writes(store, [letter.request for letter in letters])
            taken = [inbox.answer(letter, answer) for letter, answer in zip(letters, answers, strict=True)]
            if not all(taken):
                return
    except OSError as error:
        log.info("the inbox is left for the next writer: %s", error)
