"""The client for trio programs: blocking clients on worker threads, so that the routes exist only once."""

from typing import Any

import trio

from ctx_ipc.pool import Pool
from ctx_runtime.store.layout import Place


class AsyncClient:
    """Any number of tasks may call at once, for any projects. Connections are kept open between calls."""

    def __init__(self, channel: str, *, session: str | None = None) -> None:
        self._pool = Pool(channel, session=session)

    async def call(
        self, place: Place, operation: str, arguments: object = None, *, request_id: str | None = None
    ) -> Any:
        """As `Client.call`. Cancelling returns at once, but a write that was sent may still be applied."""

        def call() -> Any:
            with self._pool.lend(place) as client:
                return client.call(operation, arguments, request_id=request_id)

        return await trio.to_thread.run_sync(call, abandon_on_cancel=True)

    def close(self) -> None:
        self._pool.close()
