"""What the proxy adds to a request's first byte, and what many long streams cost it in memory."""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks import texts
from benchmarks.harness import Bench, megabytes
from ctx_gateway import control, files
from ctx_gateway.proxy.upstreams import AgentConnection, record_connection
from ctx_runtime.store.home import register_project

_MEMORIES, _REQUEST_BYTES, _STREAMS, _STREAM_CHUNKS = 10_000, 500_000, 50, 200
_EVENT = b"data: " + b"x" * 8000 + b"\n\n"


class _Provider(ThreadingHTTPServer):
    request_queue_size = 2 * _STREAMS
    chunks = 1
    # No stream begins until all of them are open.
    together = threading.Barrier(1)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Provider

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.together.wait(60)
        self.send_response(200)
        self.send_header("Content-Length", str(self.server.chunks * len(_EVENT)))
        self.end_headers()
        for _ in range(self.server.chunks):
            self.wfile.write(_EVENT)


def run(bench: Bench) -> None:
    size = min(_MEMORIES, max(bench.sizes))
    register_project(root := bench.stocked(size))
    with bench.served(root), _Provider((files.HOST, 0), _Handler) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        gateway = control.start(0)
        try:
            record_connection(
                "bench", AgentConnection(f"{files.address(provider.server_port)}/v1", gateway["port"])
            )
            path = f"/a/bench/p/memories-{size}/v1/messages"
            _first_byte(bench, size, provider.server_port, gateway["port"], path)
            _streams(bench, provider, gateway["port"], gateway["pid"], path)
        finally:
            control.stop()
            provider.shutdown()


def _first_byte(bench: Bench, size: int, direct_port: int, port: int, path: str) -> None:
    """One conversation, with a new prompt in each request, so that each is recalled for."""
    history: list[dict[str, str]] = []
    paragraphs = texts.memories(10_000)
    while len(json.dumps(history)) < _REQUEST_BYTES:
        history += [
            {"role": role, "content": " ".join(next(paragraphs) for _ in range(8))}
            for role in ("user", "assistant")
        ]
    bodies = []
    for query in texts.queries(63):
        history.append({"role": "user", "content": query})
        bodies.append(json.dumps({"messages": history, "tools": [{"name": "run"}], "stream": True}).encode())
        history.append({"role": "assistant", "content": "Done."})
    medians = []
    for connection in (HTTPConnection(files.HOST, direct_port), HTTPConnection(files.HOST, port)):
        taken = bench.in_units(partial(_post, connection, path, body) for body in bodies)
        medians.append(statistics.median(taken[3:]))
        connection.close()
    bench.report(
        f"proxy, added to the first byte of 500 KB, {size:,}", medians[1] - medians[0], "B", at_most=1
    )


def _streams(bench: Bench, provider: _Provider, port: int, pid: int, path: str) -> None:
    def peak(chunks: int) -> float:
        provider.chunks, provider.together, most = chunks, threading.Barrier(_STREAMS), 0.0
        bodies = [
            json.dumps({"messages": [{"role": "user", "content": q}]}).encode()
            for q in texts.queries(_STREAMS)
        ]
        with ThreadPoolExecutor(_STREAMS) as pool:
            streams = [pool.submit(_post, HTTPConnection(files.HOST, port), path, body) for body in bodies]
            while not all(stream.done() for stream in streams):
                most = max(most, megabytes(pid, "VmRSS"))
                time.sleep(0.02)
        if any(stream.result() != chunks * len(_EVENT) for stream in streams):
            raise SystemExit("a stream did not come through whole")
        return most

    short, long = peak(_STREAM_CHUNKS // 10), peak(_STREAM_CHUNKS)
    bench.report(f"gateway's resident memory, {_STREAMS} streams at once", long, "MB")
    bench.report("the same, against streams a tenth as long", long / short, "x", at_most=1.15)


def _post(connection: HTTPConnection, path: str, body: bytes) -> int:
    connection.request("POST", path, body, {files.TOKEN_HEADER: files.token()})
    response = connection.getresponse()
    return sum(map(len, iter(partial(response.read, 65536), b"")))
