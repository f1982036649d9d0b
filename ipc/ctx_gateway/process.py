"""The gateway's process: take the lock, bind the port, serve until stopped.

The lease, which tells clients the port, is written only once the server accepts connections.
"""

import errno
import gc
import logging
import os
import socket
from collections.abc import Callable
from typing import Any, cast

import trio
from hypercorn.config import Config, Sockets
from hypercorn.trio import serve as serve_http

from ctx_gateway import files
from ctx_gateway.app import build_app
from ctx_gateway.component import Gateway
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.log_file import log_to
from ctx_runtime.base.system import allow_many_descriptors, remove_file, stop_signals

# `files.is_running` takes the lock for an instant, so a held lock is waited for.
_LOCK_SECONDS = 1
_BACKLOG = 512


class _BoundConfig(Config):
    """Hypercorn's settings, with a socket that we bind ourselves so as to explain a port in use."""

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self.backlog = _BACKLOG
        self.errorlog = logging.getLogger("hypercorn")
        # A proxied response has the provider's own.
        self.include_date_header = self.include_server_header = False
        # Longer than the clients keep theirs, so that they never send on one that we are closing.
        self.keep_alive_timeout = 620
        self.graceful_timeout = 2
        # Hypercorn waits for ever on a full queue, even if the request has been answered unread.
        self.max_app_queue_size = 8192

    def create_sockets(self) -> Sockets:
        return Sockets([], [self._listener], [])


def serve(port: int, on_ready: Callable[[], None] = lambda: None) -> bool:
    """Run until stopped. False if another gateway is running. Raises Unavailable if the port is not free."""
    allow_many_descriptors()
    lock = files.lock("gateway")
    try:
        lock.acquire(timeout=_LOCK_SECONDS)
    except TimeoutError:
        return False
    try:
        remove_file(files.path("lease.json"))
        files.token()
        # Below WARNING the HTTP client logs each address, and some providers take a key in the query.
        log_to(files.path("gateway.log"), logging.WARNING)
        with _listen(port) as listener:
            trio.run(_run, listener, on_ready)
    finally:
        remove_file(files.path("lease.json"))
        lock.release()
    return True


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((files.HOST, port), backlog=_BACKLOG)
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise Unavailable(f"cannot listen on port {port}: {cause}; choose another with --port") from None


async def _run(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    async def stop_on_signal(*, task_status: trio.TaskStatus[None]) -> None:
        with trio.open_signal_receiver(*stop_signals()) as signals:
            task_status.started()
            async for _ in signals:
                gateway.stopping.set()

    async def serve_then_end(*, task_status: trio.TaskStatus[list[str]]) -> None:
        await serve_http(
            app,
            _BoundConfig(listener),
            shutdown_trigger=gateway.stopping.wait,
            task_status=task_status,
            mode="asgi",
        )
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        gateway = Gateway(listener.getsockname()[1], nursery)
        app = cast(Any, build_app(gateway))
        # What exists by now lives as long as the process, so no collection need walk it again.
        gc.freeze()
        await nursery.start(stop_on_signal)
        await nursery.start(serve_then_end)
        files.write_lease(gateway.port)
        await trio.to_thread.run_sync(on_ready)
