"""The server's standard input, with the limit on a message applied while it is read.

The SDK reads a whole line and then parses it, which takes four times the line's size in memory.
"""

import io
import json
import re
from typing import BinaryIO, TextIO

from mcp import types

from ctx_ipc.wire import MESSAGE_LIMIT
from ctx_runtime.model.identity import compact_json

_PIECE_BYTES, _END_BYTES = 1 << 20, 500
_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[ !#-\[\]-~]{0,200}")'
# A client writes a request's id before its parameters, or after them as the last key but `jsonrpc`.
_ID_BEFORE = re.compile(rb"\s*\{[^{]*?" + _ID)
_ID_AFTER = re.compile(_ID + rb"[^{}]*\}\s*\Z")


class BoundedInput(io.TextIOBase):
    """A longer line is read in pieces and dropped. If it was a request, `replies` gets the refusal."""

    def __init__(self, source: BinaryIO, replies: TextIO) -> None:
        self._source, self._replies = source, replies.buffer

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        while len(line := self._source.readline(MESSAGE_LIMIT + 1)) > MESSAGE_LIMIT:
            start, end = line[:_END_BYTES], line[-_END_BYTES:]
            while not end.endswith(b"\n") and (line := self._source.readline(_PIECE_BYTES)):
                end = (end + line)[-_END_BYTES:]
            if found := _ID_BEFORE.match(start) or _ID_AFTER.search(end):
                self._refuse(found[1])
        return line.decode(errors="replace")

    def _refuse(self, request_id: bytes) -> None:
        message = f"the request is over the limit of {MESSAGE_LIMIT >> 20} MiB; send less at once"
        error = {"code": types.INVALID_REQUEST, "message": message}
        key = json.loads(request_id) if request_id.startswith(b'"') else int(request_id)
        self._replies.write(compact_json({"jsonrpc": "2.0", "id": key, "error": error}) + b"\n")
        self._replies.flush()
