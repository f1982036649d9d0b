"""Collect the model's answer from a response while it streams past, in bounded memory."""

import zlib

from ctx_gateway.proxy.dialects import Dialect
from ctx_ipc.host_event import object_of

READABLE_ENCODINGS = ("gzip", "deflate", "identity")
# zlib's way to say "gzip or deflate, whichever the header names".
EITHER_HEADER = 32 + zlib.MAX_WBITS
_MAX_BUFFERED = 4 * 1024 * 1024
_MAX_CHARS = 64_000


class ReplyReader:
    """Reads JSON or server-sent events. What it cannot read is skipped, and still reaches the client."""

    def __init__(self, dialect: Dialect, content_type: str, encoding: str) -> None:
        self.answer = ""
        self.calls_tool = False
        self.response_id: object = None
        self._dialect, self.is_stream = dialect, "json" not in content_type
        self._inflater = zlib.decompressobj(EITHER_HEADER) if encoding not in ("", "identity") else None
        self._buffer = bytearray()
        self._gave_up = False

    def feed(self, chunk: bytes) -> None:
        if self._gave_up:
            return
        try:
            chunk = self._inflater.decompress(chunk, _MAX_BUFFERED + 1) if self._inflater else chunk
        except zlib.error:
            self._gave_up = True
            return
        self._buffer += chunk
        if len(self._buffer) > _MAX_BUFFERED:
            self._gave_up, self._buffer = True, bytearray()
        elif self.is_stream and b"\n" in chunk:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._read(line.removeprefix(b"data:"))

    def finish(self) -> None:
        self._read(self._buffer.removeprefix(b"data:"))
        self._buffer = bytearray()

    def _read(self, data: bytearray) -> None:
        reply = self._dialect.reply(object_of(data.decode(errors="replace")))
        self.answer += reply.text[: _MAX_CHARS - len(self.answer)]
        self.calls_tool |= reply.calls_tool
        self.response_id = self.response_id or reply.response_id
