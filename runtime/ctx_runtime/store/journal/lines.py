"""The format of one journal line, and the checks that make the lines a hash chain.

    {"hash":"<64 hex>","header":{...},"salt":"<32 hex>","body":{...}}

`hash` is the SHA-256 of the header's bytes. The header holds the previous line's hash (`prev`) and the
SHA-256 of the salt and the body (`bodyHash`).

Hashing the whole line would be simpler, but then no text could ever be erased without breaking the chain.
Here a body can be blanked and every header still verifies. The random salt is erased with it, so that
`bodyHash` cannot confirm a guess at the erased text.

Hashes are taken of the bytes on disk, never of re-serialised JSON, so they do not depend on a JSON library.
The chain has no key: it detects accidents, not forgery.
"""

import json
import os
import re
from operator import itemgetter

from attrs import frozen

from ctx_runtime.base.version import STORE_FORMAT
from ctx_runtime.model.convert import Json
from ctx_runtime.model.events import Event
from ctx_runtime.model.identity import compact_json, sha256

GENESIS = "0" * 64
# Finds the hash of each line in a segment's bytes, without checking it.
HASH = re.compile(rb'\{"hash":"([0-9a-f]{64})","header":\{"v"')
_OPEN, _HEADER, _SALT, _BODY, _CLOSE = b'{"hash":"', b'","header":', b',"salt":', b',"body":', b"}\n"
_HEADER_AT = len(_OPEN) + 64 + len(_HEADER)
_HEADER_FIELDS = itemgetter("seq", "at", "type", "request", "record", "end", "prev")
_ERASED = b'null,"body":null'


class BadLine(ValueError):
    pass


class NewerLine(Exception):
    def __init__(self, version: int) -> None:
        self.version = version


@frozen
class Line:
    seq: int
    at: str
    type: str
    request_id: str | None
    record_id: str
    ends_batch: bool
    previous: str
    hash: str
    # None once erased.
    body: Json | None
    segment: int
    offset: int
    size: int


def event_id(stream: str, seq: int) -> str:
    return f"evt-{stream}-{seq}"


def encode(event: Event, seq: int, at: str, request_id: str | None, end: bool, previous: str) -> bytes:
    salt, body = os.urandom(16).hex().encode(), compact_json(event.body)
    header = compact_json(
        {
            "v": STORE_FORMAT,
            "seq": seq,
            "at": at,
            "type": event.type,
            "request": request_id,
            "record": event.record_id,
            "end": end,
            "prev": previous,
            "bodyHash": sha256(salt + body),
        }
    )
    parts = (_OPEN, sha256(header).encode(), _HEADER, header, _SALT, b'"', salt, b'"', _BODY, body, _CLOSE)
    return b"".join(parts)


def decode(raw: bytes, segment: int, offset: int) -> Line:
    """Check every byte of a line. Raises BadLine with the fault, or NewerLine."""
    header_bytes, found, rest = raw[_HEADER_AT:].partition(_SALT)
    digest = sha256(header_bytes)
    if not found or not rest.endswith(_CLOSE):
        raise BadLine("it is not a whole journal line")
    try:
        header = json.loads(header_bytes.decode())
        if header["v"] > STORE_FORMAT and raw.startswith(_OPEN + digest.encode()):
            raise NewerLine(header["v"])
        if raw[:_HEADER_AT] != _OPEN + digest.encode() + _HEADER:
            raise BadLine("its header does not match its hash")
        seq, at, kind, request_id, record_id, end, previous = _HEADER_FIELDS(header)
        body = _decode_body(rest[: -len(_CLOSE)], header["bodyHash"])
        return Line(
            seq, at, kind, request_id, record_id, end, previous, digest, body, segment, offset, len(raw)
        )
    except BadLine:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadLine("its header is unreadable") from None


def hash_of(raw: bytes) -> str:
    return raw[len(_OPEN) : len(_OPEN) + 64].decode()


def erased(raw: bytes) -> bytes:
    """The line without salt and body, padded to its old length so that every offset still holds."""
    kept = raw[: raw.index(_SALT) + len(_SALT)] + _ERASED
    return kept.ljust(len(raw) - len(_CLOSE)) + _CLOSE


def _decode_body(rest: bytes, expected: str) -> Json | None:
    if rest.rstrip(b" ") == _ERASED:
        return None
    salt, body = rest[1:33], rest[34 + len(_BODY) :]
    if not rest.startswith(b'"' + salt + b'"' + _BODY) or sha256(salt + body) != expected:
        raise BadLine("its body does not match its hash")
    content: Json = json.loads(body.decode())
    return content
