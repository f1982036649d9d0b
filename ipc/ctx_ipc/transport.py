"""Send a request to a store's running service, and return the reply.

The transport takes no other route and never starts a service: if none answers, it raises `Unreachable`,
and the caller decides what to do. Most callers leave that decision to `client.StoreClient`.
"""

from __future__ import annotations

import os
import time

from ctx_ipc import wire
from ctx_ipc.connection import Connection, Unreachable, Unresponsive
from ctx_ipc.lease import read_lease
from ctx_runtime.workspace.layout import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

HANDSHAKE_SECONDS = 2.0
ANSWER_SECONDS = 30.0


def _session_from_environment() -> str | None:
    # Imported late because a hook is told its session in its payload.
    from ctx_ipc.host_variables import SESSION_VARIABLES

    return next(filter(None, map(os.environ.get, ["CTX_SESSION", *SESSION_VARIABLES])), None)


def _host_from_environment() -> str | None:
    from ctx_ipc.host_variables import SHELL_VARIABLES

    return next((host for variable, host in SHELL_VARIABLES.items() if os.environ.get(variable)), None)


class Transport:
    """Connects on first use and stays connected until closed. One thread at a time may use it."""

    def __init__(
        self,
        place: Place,
        channel: str,
        *,
        host: str | None = None,
        session: str | None = None,
        timeout: float | None = None,
        dumps: Callable[[object], str] = wire.dumps,
    ) -> None:
        """`timeout`, in seconds, replaces the usual limit on each wait, for a caller that has a deadline.

        `dumps` encodes requests. A hook passes `quick_json.dumps`, to avoid importing `json`.

        The channel `cli` is a person's. It becomes `shell` when an agent's host has run the command.
        """
        if channel == "cli" and (agent := _host_from_environment()):
            channel, host = "shell", agent
        self.layout = place.layout
        self.place = place
        self.timeout = timeout
        self.origin: wire.Message = {
            "worktree": place.worktree,
            "cwd": place.cwd,
            "channel": channel,
            "host": host,
            "session": session or _session_from_environment(),
            "utcOffsetMinutes": time.localtime().tm_gmtoff // 60,
        }
        self._dumps = dumps
        self._connection: Connection | None = None

    def ask_service(self, name: str, arguments: object = None, *, any_version: bool = False) -> Any:
        """Build a request and `send` it."""
        return self.send(wire.request(name, arguments or {}, self.origin), any_version=any_version)

    def send(
        self, message: wire.Message, timeout: float | None = ANSWER_SECONDS, *, any_version: bool = False
    ) -> Any:
        """Return the reply's result, or raise its CtxError. Raises Unreachable if there is no reply.

        A service of an older release or another protocol counts as unreachable, unless `any_version` is
        set. That is for the requests which every release understands: status, stop and reload.
        """
        request = wire.encode_request(message, self._dumps)
        timeout = self.timeout or timeout
        reused, self._connection = self._connection, None
        connection = reused or self._connect(any_version)
        try:
            reply = connection.exchange(request, timeout)
        except Unreachable as failure:
            # An open connection may have outlived its service, while a new service is already up.
            if reused is None or isinstance(failure, Unresponsive):
                raise
            return self.send(message, timeout, any_version=any_version)
        if any_version:
            connection.close()
        else:
            self._connection = connection
        return wire.result_of(reply)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, any_version: bool) -> Connection:
        lease = read_lease(self.layout)
        if lease is None:
            raise Unreachable("it is not running")
        if not any_version and (lease.is_older or not lease.is_compatible):
            raise Unreachable(f"it is version {lease.fields['version']}")
        return Connection(lease, min(self.timeout or HANDSHAKE_SECONDS, HANDSHAKE_SECONDS))
