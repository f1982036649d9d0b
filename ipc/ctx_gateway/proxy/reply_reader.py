"""Reading the model's answer from a response as it passes, in bounded memory."""

import zlib

from ctx_gateway.proxy.dialects import Dialect
from ctx_ipc.host_event import object_of

READABLE_ENCODINGS = ("gzip", "deflate", "identity")
# zlib's way to say "gzip or deflate, whichever the header names".
EITHER_HEADER = 32 + zlib.MAX_WBITS
_MOST_HELD = 4 * 1024 * 1024
_MOST_CHARS = 64_000


class Listener:
    """What cannot be read is passed over. It is the client's response, and reaches the client regardless."""

    def __init__(self, dialect: Dialect, content_type: str, encoding: str) -> None:
        self.answer = ""
        self.calls_tool = False
        self.response_id: object = None
        self._dialect, self._is_stream = dialect, "json" not in content_type
        self._inflater = zlib.decompressobj(EITHER_HEADER) if encoding not in ("", "identity") else None
        self._held = bytearray()
        self._is_deaf = False

    def hear(self, chunk: bytes) -> None:
        if self._is_deaf:
            return
        try:
            chunk = self._inflater.decompress(chunk, _MOST_HELD + 1) if self._inflater else chunk
        except zlib.error:
            self._is_deaf = True
            return
        self._held += chunk
        if len(self._held) > _MOST_HELD:
            self._is_deaf, self._held = True, bytearray()
        elif self._is_stream and b"\n" in chunk:
            *lines, self._held = self._held.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._read(line.removeprefix(b"data:"))

    def finish(self) -> None:
        self._read(self._held.removeprefix(b"data:"))
        self._held = bytearray()

    def _read(self, data: bytearray) -> None:
        reply = self._dialect.reply(object_of(data.decode(errors="replace")))
        self.answer += reply.text[: _MOST_CHARS - len(self.answer)]
        self.calls_tool |= reply.calls_tool
        self.response_id = self.response_id or reply.response_id
