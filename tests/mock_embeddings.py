"""An OpenAI-compatible embeddings endpoint on loopback, whose vectors count a text's indexed terms."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ctx_runtime.text.glossary import indexed_terms
from ctx_runtime.text.terms import chunks

KEY = "dummy-embeddings-key"
# What this model knows and keyword search does not.
_MEANS = {"feline": "cat"}


class MockEmbeddings(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.texts = []
        self.failing = False
        # Requests wait while this is clear.
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.answering.set()
        self.shutdown()
        super().server_close()


def _vector(text, width):
    vector = [0.0] * width
    for chunk in chunks(text):
        for term in indexed_terms(_MEANS.get(chunk, chunk)):
            vector[zlib.crc32(term.encode()) % width] += 1
    return vector


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.answering.wait()
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.send_error(401)
        if self.server.failing or self.path != "/v1/embeddings":
            return self.send_error(500)
        self.server.texts += request["input"]
        width = int(request["model"].removeprefix("width-"))
        data = [{"index": n, "embedding": _vector(text, width)} for n, text in enumerate(request["input"])]
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass
