"""The client for trio programs: blocking clients on worker threads, so that the routes exist only once."""

import threading
from typing import Any

import trio

from ctx_ipc.client import Client
from ctx_runtime.store.layout import Place

_MOST_KEPT = 8


class AsyncClient:
    """Any number of tasks may call at once, for any projects. Connections are kept open between calls."""

    def __init__(self, channel: str, *, session: str | None = None) -> None:
        self._channel, self._session = channel, session
        self._idle: list[Client] = []
        self._closed = False
        self._lock = threading.Lock()

    async def call(
        self, place: Place, operation: str, arguments: object = None, *, request_id: str | None = None
    ) -> Any:
        """As `Client.call`. Cancelling returns at once, but a write that was sent may still be applied."""

        def call() -> Any:
            client = self._borrow(place)
            try:
                return client.call(operation, arguments, request_id=request_id)
            finally:
                self._give_back(client)

        return await trio.to_thread.run_sync(call, abandon_on_cancel=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _borrow(self, place: Place) -> Client:
        with self._lock:
            for client in self._idle:
                if (client.layout.root, client.place.cwd) == (place.layout.root, place.cwd):
                    self._idle.remove(client)
                    return client
        return Client(place, self._channel, session=self._session)

    def _give_back(self, client: Client) -> None:
        with self._lock:
            self._idle.append(client)
            if self._closed or len(self._idle) > _MOST_KEPT:
                self._idle.pop(0).close()
