"""An OpenAI-compatible chat endpoint on loopback, which gives the answers that a test has queued."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockChat(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        # Each is the model's text, JSON for it, or a refusal as (status, headers).
        self.answers = []
        self.requests = []
        # It refuses the options that OpenAI's reasoning models refuse.
        self.reasons = False
        # Requests wait while this is clear.
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def asked(self):
        """For each request, the texts of the turns in it."""
        sent = (request["messages"][-1]["content"] for request in self.requests)
        return [[json.loads(line)["text"] for line in text.split("\n")] for text in sent]

    def handle_error(self, *_):
        """A service that was killed does not wait for its answer."""

    def server_close(self):
        self.answering.set()
        self.shutdown()
        super().server_close()


def memory(statement, quote, kind="fact", turn=1, **more):
    return {"kind": kind, "statement": statement, "evidence": [{"turn": turn, "quote": quote}], **more}


def memories(*items):
    return {"memories": items}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.reasons and request.keys() & {"max_tokens", "temperature"}:
            self.server.requests.append(request)
            self.send_error(400, explain="Unsupported parameter: use max_completion_tokens")
            return
        answer = self.server.answers.pop(0) if self.server.answers else memories()
        self.server.requests.append(request | {"authorization": self.headers["Authorization"]})
        self.server.answering.wait()
        status, headers = answer if isinstance(answer, tuple) else (200, {})
        self.send_response(status if self.path == "/v1/chat/completions" else 404)
        for name, value in headers.items():
            self.send_header(name, value)
        content = answer if isinstance(answer, str) else json.dumps(answer)
        body = json.dumps({"choices": [{"message": {"content": content}}]}).encode()
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
