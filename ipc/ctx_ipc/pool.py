"""Clients whose connections stay open between calls, for a process that makes many."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ctx_ipc.client import Client
from ctx_runtime.model.identity import read_json
from ctx_runtime.store.layout import Place

_MOST_KEPT = 8


class Pool:
    """Threads may share it. A client is one thread's own for as long as it is lent."""

    def __init__(self, channel: str, *, session: str | None = None) -> None:
        self._channel, self._session = channel, session
        self._idle: list[Client] = []
        self._closed = False
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, place: Place) -> Iterator[Client]:
        client = self._kept_for(place) or Client(place, self._channel, session=self._session, parse=read_json)
        try:
            yield client
        finally:
            with self._lock:
                self._idle.append(client)
                if self._closed or len(self._idle) > _MOST_KEPT:
                    self._idle.pop(0).close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _kept_for(self, place: Place) -> Client | None:
        with self._lock:
            for client in self._idle:
                if (client.layout.root, client.place.cwd) == (place.layout.root, place.cwd):
                    self._idle.remove(client)
                    return client
        return None
