"""A websocket client that does just what it is told, right or wrong, to a test's own service."""

import json
import socket

from ctx_ipc import wire

TEXT, BINARY, CLOSE = 0x1, 0x2, 0x8


def frame(payload, opcode=TEXT):
    size = len(payload)
    if size < 126:
        length = bytes([0x80 | size])
    else:
        length = b"\xfe" + size.to_bytes(2) if size < 1 << 16 else b"\xff" + size.to_bytes(8)
    return bytes([0x80 | opcode]) + length + bytes(4) + payload


def handshake(headers):
    fixed = {
        "Host": wire.HOST,
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
        "Sec-WebSocket-Version": "13",
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in (fixed | headers).items())
    return f"GET / HTTP/1.1\r\n{lines}\r\n".encode()


def request(project, operation, **arguments):
    origin = {"worktree": str(project.root), "cwd": str(project.root), "channel": "api"}
    return json.dumps(wire.request(operation, arguments, origin)).encode()


class RawClient:
    def __init__(self, lease, headers=None):
        """Without `headers`, it presents the right token."""
        self.socket = socket.create_connection((wire.HOST, lease["port"]), timeout=60)
        self._input = self.socket.makefile("rb")
        right = {"Authorization": f"Bearer {lease['token']}"}
        self.socket.sendall(handshake(right if headers is None else headers))
        self.head = b""
        while (line := self._input.readline()).strip():
            self.head += line
        self.status = int(self.head.split()[1])

    def ask(self, payload, opcode=TEXT):
        """The reply, or None if the service ends the connection."""
        try:
            self.socket.sendall(frame(payload, opcode))
            start = self._input.read(2)
        except ConnectionError:
            return None
        if not start or start[0] & 0x0F == CLOSE:
            return None
        size = start[1] if start[1] < 126 else int.from_bytes(self._input.read(2 if start[1] == 126 else 8))
        return json.loads(self._input.read(size))

    def close(self):
        self._input.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
