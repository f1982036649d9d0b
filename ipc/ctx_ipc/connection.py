"""A blocking websocket client, small enough for a hook to afford.

It uses `_socket` because `socket` costs more to import than the whole round trip takes, and it
connects to loopback directly, so no proxy variable can apply.
"""

from __future__ import annotations

import _socket
import os
import time
from binascii import b2a_base64

from ctx_ipc import bare_json, wire
from ctx_ipc.lease import Lease

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Parser = Callable[[bytes], object]

_TEXT, _CLOSE, _PING, _PONG, _FINAL = 0x1, 0x8, 0x9, 0xA, 0x80
_HANDSHAKE_LIMIT = 8192


class OutOfReach(Exception):
    """The service did not answer. A request that was sent may or may not have been applied."""

    sent = False

    @property
    def may_have_arrived(self) -> bool:
        """Whether this attempt sent the request, or an earlier one whose failure led to it."""
        failure: BaseException | None = self
        while failure and not (isinstance(failure, OutOfReach) and failure.sent):
            failure = failure.__context__
        return failure is not None


class Silent(OutOfReach):
    """Something holds the port, but let the time run out."""


class Connection:
    def __init__(self, lease: Lease, timeout: float, parse: Parser = bare_json.loads) -> None:
        """Returns once the other side has proved that it is the service. Raises OutOfReach."""
        self._parse = parse
        self._unread = bytearray()
        self._deadline: float | None = time.monotonic() + timeout
        try:
            self._socket = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM)
        except OSError as error:
            raise OutOfReach(str(error)) from None
        try:
            self._socket.settimeout(timeout)
            self._socket.connect((wire.HOST.encode(), lease.port))
            self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            self._shake_hands(lease)
        except OSError as error:
            raise self._lost(error) from None

    def exchange(self, request: bytes, timeout: float | None) -> wire.Message:
        """Send one request and return the reply. After any exception, the connection is closed."""
        self._deadline = None if timeout is None else time.monotonic() + timeout
        try:
            self._send_frame(_TEXT, request)
            reply = wire.as_reply(self._parse(bytes(self._receive_message())))
        except (OSError, ValueError, RecursionError) as error:
            failure = self._lost(error)
            failure.sent = True
            raise failure from None
        except BaseException:
            # The reply is still on its way, and must not be taken for the next request's.
            self.close()
            raise
        return reply

    def close(self) -> None:
        self._socket.close()

    def _lost(self, error: Exception) -> OutOfReach:
        self.close()
        return Silent("it did not answer") if isinstance(error, TimeoutError) else OutOfReach(str(error))

    def _shake_hands(self, lease: Lease) -> None:
        key = b2a_base64(os.urandom(16), newline=False).decode()
        self._socket.sendall(
            f"GET / HTTP/1.1\r\nHost: {wire.HOST}:{lease.port}\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\n"
            f"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n"
            f"Authorization: Bearer {lease.token}\r\n\r\n".encode()
        )
        while (end := self._unread.find(b"\r\n\r\n")) < 0 and len(self._unread) < _HANDSHAKE_LIMIT:
            self._fill()
        status, *headers = self._take(end + 4).decode("latin-1").lower().split("\r\n")
        if (
            not status.startswith("http/1.1 101")
            or f"{wire.PROOF_HEADER}: {lease.proof}".lower() not in headers
        ):
            raise ConnectionError("another program is on its port")

    def _send_frame(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        if size < 126:
            length = bytes([0x80 | size])
        else:
            length = b"\xfe" + size.to_bytes(2) if size < 1 << 16 else b"\xff" + size.to_bytes(8)
        self._set_timeout()
        # Masking guards proxies against scripts. There are none here, and a zero mask costs nothing.
        self._socket.sendall(bytes([_FINAL | opcode]) + length + b"\0\0\0\0" + payload)

    def _receive_message(self) -> bytearray:
        message = bytearray()
        while True:
            flags, size = self._take(2)
            if size >= 126:
                size = int.from_bytes(self._take(2 if size == 126 else 8))
            opcode, payload = flags & 0x0F, self._take(size)
            if opcode == _CLOSE:
                raise ConnectionError("it closed the connection")
            if opcode == _PING:
                self._send_frame(_PONG, bytes(payload))
            elif opcode != _PONG:
                message += payload
                if flags & _FINAL:
                    return message

    def _take(self, size: int) -> bytearray:
        while len(self._unread) < size:
            self._fill()
        taken = self._unread[:size]
        del self._unread[:size]
        return taken

    def _fill(self) -> None:
        self._set_timeout()
        data = self._socket.recv(1 << 18)
        if not data:
            raise ConnectionError("it closed the connection")
        self._unread += data

    def _set_timeout(self) -> None:
        if self._deadline is None:
            self._socket.settimeout(None)
        elif (left := self._deadline - time.monotonic()) > 0:
            self._socket.settimeout(left)
        else:
            raise TimeoutError
