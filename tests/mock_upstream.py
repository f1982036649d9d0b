"""A provider on loopback that keeps the exact bytes it is sent, and can misbehave."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from hosts.mock_model import _PROTOCOLS, _server_sent


class Received(NamedTuple):
    path: str
    headers: object
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


class MockUpstream(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.received = []
        # Each answers one request: a ToolCall to make, or a function of the handler.
        self.script = []


@contextmanager
def mock_upstream():
    with MockUpstream() as upstream:
        threading.Thread(target=upstream.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield upstream
        finally:
            upstream.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(Received(self.path, self.headers, content))
        step = self.server.script.pop(0) if self.server.script else None
        if callable(step):
            step(self)
            return
        speak = _PROTOCOLS.get(self.path.partition("?")[0].removeprefix("/v1"), lambda *_: ({}, []))
        whole, events = speak(step, len(self.server.received))
        if b'"stream":true' in content.replace(b" ", b""):
            self.begin(200, {"Content-Type": "text/event-stream"})
            for event in events:
                self.chunk(_server_sent(event).encode())
        else:
            self.begin(200, {"Content-Type": "application/json", "Content-Encoding": "gzip"})
            self.chunk(gzip.compress(json.dumps(whole).encode()))
        self.chunk(b"")

    do_GET = do_POST

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
