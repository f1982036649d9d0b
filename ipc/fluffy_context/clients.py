"""Clients that keep a connection open, and offer every operation by its name."""

import os
import threading
from collections.abc import Mapping
from typing import Any, Self

from ctx_ipc.client import StoreClient
from ctx_ipc.names import resolved
from ctx_runtime.workspace.layout import locate

ProjectPath = str | os.PathLike[str]


class Client:
    """One project. It works with the service up or down, and threads may share it.

    `path` is any folder of the project. Calls with the same `session` are one conversation, which stays
    with the Context that it last used.
    """

    def __init__(self, path: ProjectPath = ".", *, session: str | None = None) -> None:
        self._client = StoreClient(locate(path), "api", session=session)
        self._lock = threading.Lock()

    def call(self, operation: str, /, *, request_id: str | None = None, **arguments: object) -> Any:
        """Run an operation, named as its command is (`search`, `note.add`), and return its JSON.

        Raises CtxError. Arguments may be named in snake_case. A write that is repeated with its
        `request_id` is applied once.
        """
        with self._lock:
            return self._client.call(*resolved(operation, _as_json(arguments)), request_id=request_id)

    def close(self) -> None:
        with self._lock:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for trio. Many tasks may call at once."""

    def __init__(self, path: ProjectPath = ".", *, session: str | None = None) -> None:
        # A program that does not use trio should not pay for importing it.
        from ctx_ipc.pool import ClientPool

        self._place = locate(path)
        self._client = ClientPool("api", session=session)

    async def call(self, operation: str, /, *, request_id: str | None = None, **arguments: object) -> Any:
        """As `Client.call`. Cancelling returns at once, but a write that was sent may still be applied."""
        operation, given = resolved(operation, _as_json(arguments))
        return await self._client.call(self._place, operation, given, request_id=request_id)

    async def aclose(self) -> None:
        self._client.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def operations() -> dict[str, str]:
    """Every operation by its own name, and what it does. `call` also takes its command's name."""
    from ctx_runtime.api.table import all_operations

    return {name: operation.summary for name, operation in all_operations().items()}


def _as_json(arguments: Mapping[str, object]) -> dict[str, object]:
    """Only the names of arguments become camelCase. The keys of a value may be the caller's data."""
    return {
        _camel_case(name): _as_json(value)
        if name == "compile" and isinstance(value, Mapping)
        else _plain(value)
        for name, value in arguments.items()
    }


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
