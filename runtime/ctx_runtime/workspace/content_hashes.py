"""Hashes of a file and of its lines, blind to line ends and byte-order marks, and cached by its stats."""

import hashlib
import json
import os
import threading
import zlib
from collections import OrderedDict
from contextlib import suppress

from attrs import frozen

from ctx_runtime.base.system import is_settled
from ctx_runtime.text.encoding import decode_saved

LARGEST_PARSED = 1 << 20

_LINE = 4
_DIGEST_CHARS = 32
_LARGEST_TEXT = 4 << 20
# A request waits for the hash, so a larger file is judged by its size and its two ends.
_LARGEST_READ_WHOLE = 32 << 20
_CACHE_BYTES = 16 << 20
_ENTRY_BYTES = 600


@frozen
class ContentHashes:
    digest: str
    lines: bytes = b""
    """A checksum of each line. Binary and very large files have none, and are compared whole."""

    @property
    def line_count(self) -> int:
        return len(self.lines) // _LINE

    def anchor(self, line: int) -> str:
        return self.lines[(line - 1) * _LINE : line * _LINE].hex()

    def lines_digest(self, first: int, count: int) -> str:
        return _digest(self.lines[(first - 1) * _LINE : (first - 1 + count) * _LINE])

    def find(self, anchor: str, count: int, lines_digest: str) -> list[int]:
        """The first line of every run of `count` lines that has this digest."""
        return [line for line in self.lines_like(anchor) if self.lines_digest(line, count) == lines_digest]

    def lines_like(self, anchor: str) -> list[int]:
        try:
            wanted = bytes.fromhex(anchor)
        except ValueError:
            return []
        found, at = [], -1
        while (at := self.lines.find(wanted, at + 1)) >= 0:
            if at % _LINE == 0:
                found.append(at // _LINE + 1)
        return found


class HashCache:
    """Safe to share between threads. The least recently used files leave first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, tuple[str, ContentHashes]] = OrderedDict()
        self._bytes = 0

    def get(self, path: str, stamp: str) -> ContentHashes | None:
        with self._lock:
            entry = self._entries.get(path)
            if entry is None or entry[0] != stamp:
                return None
            self._entries.move_to_end(path)
            return entry[1]

    def read(self, path: str, stamp: str) -> ContentHashes:
        """Hash a regular file whose stamp was just taken. Raises OSError."""
        settled = is_settled(stamp)
        hashes = hash_file(path)
        if settled:
            with self._lock:
                self._drop(path)
                self._entries[path] = (stamp, hashes)
                self._bytes += len(hashes.lines) + _ENTRY_BYTES
                while self._bytes > _CACHE_BYTES:
                    self._drop(next(iter(self._entries)))
        return hashes

    def _drop(self, path: str) -> None:
        if entry := self._entries.pop(path, None):
            self._bytes -= len(entry[1].lines) + _ENTRY_BYTES


def hash_file(path: str) -> ContentHashes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > _LARGEST_READ_WHOLE:
            start = file.read(_LARGEST_TEXT)
            file.seek(size - _LARGEST_TEXT)
            return ContentHashes(_digest(b"%d%b%b" % (size, start, file.read(_LARGEST_TEXT))))
        if size > _LARGEST_TEXT:
            return ContentHashes(hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_CHARS])
        return hash_bytes(file.read())


def hash_bytes(data: bytes) -> ContentHashes:
    data = _as_hashed(data)
    if b"\0" in data:
        return ContentHashes(_digest(data))
    lines = data.splitlines()
    checksums = b"".join([zlib.crc32(line).to_bytes(_LINE, "big") for line in lines])
    return ContentHashes(_digest(b"\n".join(lines)), checksums)


def digest_and_text(data: bytes) -> tuple[str, str] | None:
    """None for a binary file, or one too large to parse."""
    if len(data) > LARGEST_PARSED or "\0" in (text := decode_saved(data)):
        return None
    return hash_bytes(data).digest, text


def _as_hashed(data: bytes) -> bytes:
    """Text in UTF-8. Stored fingerprints depend on this rule, so it makes no guess that could change."""
    try:
        # Strictly, since a replacement character could hide an edit.
        return data.decode(json.detect_encoding(data)).encode()
    except UnicodeError:
        with suppress(UnicodeError):
            return data.decode("cp1252").encode() if data.decode("utf-8", "ignore").isascii() else data
        return data


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_CHARS]
