"""Recognising a conversation from one request to the next, and what was added to it where.

A client never sees what the proxy adds, and sends its own history again each time. So each entry of that
history has an anchor, a hash of the prompts and tool call ids up to it, under which the addition is kept.
Anchors ignore what hosts rewrite as they go: cache marks, their own notes, old tool output and reasoning.

Additions are kept in memory only, so that no file holds a copy of a Memory that is later forgotten.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from attrs import define, frozen

from ctx_gateway.proxy.dialects import Entry, Prompt

_MOST_CHARS = 16_000_000
# Roughly what an anchor costs when nothing was added at it.
_ANCHOR_CHARS = 300


@define
class Conversation:
    """One line of history. A regenerated or edited message starts another, as does a subagent."""

    session: str
    # The anchor that a request must build on to be the same conversation.
    tip: bytes = b""
    is_answered: bool = False


@frozen
class Visit:
    conversation: Conversation
    added: str = ""


def anchor(previous: bytes, *parts: object) -> bytes:
    digest = hashlib.sha256(previous)
    for part in parts:
        digest.update(str(part).encode(errors="surrogatepass") + b"\0")
    return digest.digest()[:16]


def anchors_of(seed: bytes, entries: Sequence[Entry]) -> list[bytes]:
    anchors = []
    for entry in entries:
        anchors.append(seed := anchor(seed, entry.text if isinstance(entry, Prompt) else entry.call_id))
    return anchors


class Visits:
    """Threads may share it. When it is full, the anchors that have gone unseen for longest are dropped."""

    def __init__(self, most_chars: int = _MOST_CHARS) -> None:
        self._visits: OrderedDict[bytes, Visit] = OrderedDict()
        self._room = most_chars
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Visit | None:
        with self._lock:
            if key in self._visits:
                self._visits.move_to_end(key)
            return self._visits.get(key)

    def put(self, key: bytes, visit: Visit) -> None:
        with self._lock:
            self._room += _cost(self._visits.pop(key, None)) - _cost(visit)
            self._visits[key] = visit
            while self._room < 0:
                self._room += _cost(self._visits.popitem(last=False)[1])


def _cost(visit: Visit | None) -> int:
    return _ANCHOR_CHARS + len(visit.added) if visit else 0
