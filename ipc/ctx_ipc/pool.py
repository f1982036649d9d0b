"""Clients for a trio program that makes many calls: the MCP server, the gateway, `AsyncClient`.

The blocking client runs on a worker thread, so that the routing exists only once. Idle clients keep their
connections, which saves the next call a handshake.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import trio

from ctx_ipc.client import StoreClient
from ctx_runtime.workspace.layout import Place

_MAX_IDLE = 8


class ClientPool:
    """Any number of tasks and threads may use it at once, for any projects."""

    def __init__(self, channel: str, *, session: str | None = None) -> None:
        self._channel, self._session = channel, session
        self._idle: list[StoreClient] = []
        self._closed = False
        self._lock = threading.Lock()

    async def call(
        self, place: Place, operation: str, arguments: object = None, *, request_id: str | None = None
    ) -> Any:
        """As `StoreClient.call`. Cancelling returns at once, but a write that was sent may be applied."""

        def call() -> Any:
            with self.borrow(place) as client:
                return client.call(operation, arguments, request_id=request_id)

        return await trio.to_thread.run_sync(call, abandon_on_cancel=True)

    @contextmanager
    def borrow(self, place: Place) -> Iterator[StoreClient]:
        """A client that no other thread uses until the block ends."""
        client = self._take_idle(place) or StoreClient(place, self._channel, session=self._session)
        try:
            yield client
        finally:
            with self._lock:
                self._idle.append(client)
                if self._closed or len(self._idle) > _MAX_IDLE:
                    self._idle.pop(0).close()

    def close(self) -> None:
        """Close the idle clients now, and each borrowed one when it comes back."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _take_idle(self, place: Place) -> StoreClient | None:
        with self._lock:
            for client in self._idle:
                if (client.layout.root, client.place.cwd) == (place.layout.root, place.cwd):
                    self._idle.remove(client)
                    return client
        return None
