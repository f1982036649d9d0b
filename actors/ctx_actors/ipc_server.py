"""The actor that serves clients over a WebSocket on loopback.

Both sides prove that they can read the lease: the client sends its token, and the server answers with its
proof. A connection then carries one request at a time. Each connection has its own task and its own time
limits, and its errors end with it, so a slow or malformed client affects no other.
"""

import gc
import hmac
import logging
import time
from collections.abc import Awaitable, Callable

import trio
from attrs import define, field
from trio_websocket import ConnectionClosed, WebSocketConnection, WebSocketRequest, wrap_server_stream

from ctx_actors.mailbox import Latest
from ctx_ipc import wire
from ctx_ipc.envelope import Envelope, envelope_of, parse_json
from ctx_ipc.lease import Lease
from ctx_ipc.transport import ANSWER_SECONDS
from ctx_runtime.api.table import find
from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.model.identity import compact_json
from ctx_runtime.operations.execution import Answer, SystemRefused, as_refusal

log = logging.getLogger(__name__)

HANDSHAKE_SECONDS = 5
# For a client to take its reply. One that never reads would otherwise hold it in memory for ever.
SEND_SECONDS = 30
_OUT_OF_DESCRIPTORS_SECONDS = 0.1
_LARGE_MESSAGE = 4 << 20
_UNSUPPORTED_DATA = 1003


@define
class _PendingRequest:
    """A request that is being handled, for its repetitions to wait on."""

    answer: Answer = field(factory=lambda: Answer(error=Unavailable("the request was cut short; try again")))
    done: trio.Event = field(factory=trio.Event)


@define
class ServerState:
    """What survives a restart of the actor, so that the port and the lease stay valid."""

    listener: trio.SocketListener
    lease: Lease
    handle: Callable[[Envelope], Awaitable[Answer]]
    in_flight: Latest[int] = field(factory=lambda: Latest(0))
    # When a client last connected or asked, by `time.monotonic`. Background threads pause just after it.
    last_request_at: float = 0
    _handling: dict[tuple[str, str], _PendingRequest] = field(factory=dict)
    _last_slow: dict[tuple[str, str], _PendingRequest] = field(factory=dict)

    async def handle_once(self, envelope: Envelope) -> Answer:
        """Deduplicate by id: a client that times out asks again, and a long job must not run twice."""
        key = envelope.id, envelope.op
        if earlier := self._handling.get(key) or self._last_slow.get(key):
            await earlier.done.wait()
            return earlier.answer
        self._handling[key] = pending = _PendingRequest()
        began = trio.current_time()
        try:
            pending.answer = await self.handle(envelope)
        except CtxError as error:
            pending.answer = Answer(error=error)
        finally:
            del self._handling[key]
            pending.done.set()
        # It may have ended just between the client's giving up and its asking again.
        if trio.current_time() - began > ANSWER_SECONDS / 2 and not pending.answer.error:
            self._last_slow = {key: pending}
        return pending.answer


async def serve_ipc(server: ServerState, *, task_status: trio.TaskStatus[None]) -> None:
    """Accept connections until cancelled. The listener is the caller's to close."""
    async with trio.open_nursery() as nursery:
        task_status.started()
        while True:
            try:
                stream = await server.listener.accept()
            except OSError:
                await trio.sleep(_OUT_OF_DESCRIPTORS_SECONDS)
            else:
                server.last_request_at = time.monotonic()
                nursery.start_soon(_serve_connection, server, stream)


async def _serve_connection(server: ServerState, stream: trio.SocketStream) -> None:
    try:
        async with stream, trio.open_nursery() as nursery:
            nursery.cancel_scope.relative_deadline = HANDSHAKE_SECONDS
            handshake = await wrap_server_stream(
                nursery, stream, max_message_size=wire.MESSAGE_LIMIT, receive_buffer_size=1 << 16
            )
            if connection := await _authenticate(server.lease, handshake):
                nursery.cancel_scope.deadline = float("inf")
                await _answer_requests(server, connection, nursery.cancel_scope)
            nursery.cancel_scope.cancel()
    except Exception as error:
        log.debug("a connection ended badly: %r", error)


async def _authenticate(lease: Lease, handshake: WebSocketRequest) -> WebSocketConnection | None:
    headers = {name.lower(): value for name, value in handshake.headers}
    # Browsers always send an Origin, and no page has any business here.
    if b"origin" in headers:
        await handshake.reject(403, body=b"")
    elif not hmac.compare_digest(headers.get(b"authorization", b""), f"Bearer {lease.token}".encode()):
        await handshake.reject(401, body=b"")
    else:
        return await handshake.accept(extra_headers=[(wire.PROOF_HEADER.encode(), lease.proof.encode())])
    return None


async def _answer_requests(
    server: ServerState, connection: WebSocketConnection, scope: trio.CancelScope
) -> None:
    in_flight = server.in_flight
    try:
        while isinstance(text := await connection.get_message(), str):
            server.last_request_at = time.monotonic()
            in_flight.set(in_flight.value + 1)
            try:
                if (reply := await _reply_to(server, text)) is None:
                    return
                with trio.fail_after(SEND_SECONDS):
                    await connection.send_message(reply)
            finally:
                in_flight.set(in_flight.value - 1)
            if len(text) > _LARGE_MESSAGE:
                # A refusal's traceback holds copies of it, and the collector counts objects, not bytes.
                del text
                gc.collect()
        scope.relative_deadline = HANDSHAKE_SECONDS
        await connection.aclose(_UNSUPPORTED_DATA, "requests are JSON text")
    except ConnectionClosed:
        return


async def _reply_to(server: ServerState, text: str) -> str | None:
    """None means to hang up. The client then answers the read itself, from the v1 files."""
    request_id = None
    try:
        envelope = envelope_of(parse_json(text))
        request_id = envelope.id
        answer = await server.handle_once(envelope)
        if isinstance(answer.error, SystemRefused):
            operation = find(envelope.op)
            if operation.kind == "read" and not operation.needs_index:
                log.debug("%s", answer.error)
                return None
        return compact_json(wire.reply(request_id, answer.json, answer.error)).decode()
    except Exception as error:
        return compact_json(wire.reply(request_id, None, as_refusal(error, "the request"))).decode()
