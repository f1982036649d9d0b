"""The client that every channel uses. While the service answers, it needs nothing but this module."""

from __future__ import annotations

import os

from ctx_ipc import bare_json, wire
from ctx_ipc.connection import Connection, OutOfReach
from ctx_ipc.lease import read_lease
from ctx_runtime.errors import NotFound, NotInitialized
from ctx_runtime.store.layout import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ctx_ipc.connection import Parser

HANDSHAKE_SECONDS = 2.0
ANSWER_SECONDS = 30.0

_SCOPED_WRITES = ("memory.remember", "decision.add")

# Where hosts tell the commands that they run which conversation this is.
_SESSION_VARIABLES = (
    "CTX_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "QWEN_CODE_SESSION_ID",
    "HERMES_SESSION_ID",
)


class Client:
    """Keeps its connection open between calls. One thread at a time may use it."""

    def __init__(
        self,
        place: Place,
        channel: str,
        *,
        host: str | None = None,
        session: str | None = None,
        patience: float | None = None,
        parse: Parser = bare_json.loads,
    ) -> None:
        """`patience` caps each wait on the service, in seconds, for a caller that has a deadline.

        `parse` reads replies. A quicker one is worth its import to a process that makes many calls.
        """
        self.layout = place.layout
        self.place = place
        self.patience = patience
        self._parse = parse
        self.origin: wire.Message = {
            "worktree": place.worktree,
            "cwd": place.cwd,
            "channel": channel,
            "host": host,
            "session": session or next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), None),
        }
        self._connection: Connection | None = None

    def call(self, operation: str, arguments: object = None, *, request_id: str | None = None) -> Any:
        """Run an operation by whichever route is open, and return its JSON. Raises CtxError.

        What concerns user or global Memory goes to the user's store.
        """
        scope = arguments.get("scope") if isinstance(arguments, dict) else None
        if operation in _SCOPED_WRITES and str(scope).strip().lower() in ("user", "global"):
            from ctx_ipc.user_route import write_for_the_user

            return write_for_the_user(self, operation, arguments, request_id)
        try:
            return self.call_here(operation, arguments, request_id=request_id)
        except (NotFound, NotInitialized) as refusal:
            from ctx_ipc.user_route import instead

            return instead(self, operation, arguments, request_id, refusal)

    def call_here(self, operation: str, arguments: object = None, *, request_id: str | None = None) -> Any:
        """As `call`, but on this client's store alone."""
        message = wire.request(operation, {} if arguments is None else arguments, self.origin, request_id)
        try:
            return self.send(message)
        except OutOfReach as failure:
            from ctx_ipc.routes import without_service

            return without_service(self, message, failure)

    def ask_service(self, name: str, arguments: object = None, *, any_version: bool = False) -> Any:
        """Send a request to the running service, and by no other route. Raises OutOfReach."""
        return self.send(wire.request(name, arguments or {}, self.origin), any_version=any_version)

    def send(
        self, message: wire.Message, timeout: float | None = ANSWER_SECONDS, *, any_version: bool = False
    ) -> Any:
        request = wire.encode_request(message)
        timeout = self.patience or timeout
        kept, self._connection = self._connection, None
        connection = kept or self._connect(any_version)
        try:
            reply = connection.exchange(request, timeout)
        except OutOfReach as failure:
            # A kept connection may have outlived its service, while a new service is already up.
            if kept is None or type(failure) is not OutOfReach:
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

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, any_version: bool) -> Connection:
        lease = read_lease(self.layout)
        if lease is None:
            raise OutOfReach("it is not running")
        if not any_version and (lease.is_older or not lease.is_understood):
            raise OutOfReach(f"it is version {lease.fields['version']}")
        return Connection(lease, min(self.patience or HANDSHAKE_SECONDS, HANDSHAKE_SECONDS), self._parse)
