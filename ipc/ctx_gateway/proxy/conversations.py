"""Recognise a conversation from one request to the next, and remember what was added to it where.

A client never sees what the proxy adds, and sends its own history again each time. So each entry of that
history has an anchor, a hash of the prompts and tool call ids up to it, under which the addition is kept.
Anchors ignore what hosts rewrite: cache breakpoints, their own notes, old tool output and reasoning.

Additions are kept in memory only, so that no file holds a copy of a Memory that is later forgotten.
"""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from attrs import define, frozen

from ctx_gateway.proxy.dialects import Entry, Prompt

_MAX_CHARS = 16_000_000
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
class AnchorState:
    """The conversation that last reached an anchor, and the text that was added there."""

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


class AnchorCache:
    """An LRU cache, bounded by the size of the added text. Threads may share it."""

    def __init__(self, max_chars: int = _MAX_CHARS) -> None:
        self._states: OrderedDict[bytes, AnchorState] = OrderedDict()
        self._room = max_chars
        self._lock = threading.Lock()

    def get(self, key: bytes) -> AnchorState | None:
        with self._lock:
            if key in self._states:
                self._states.move_to_end(key)
            return self._states.get(key)

    def put(self, key: bytes, state: AnchorState) -> None:
        with self._lock:
            self._room += _cost(self._states.pop(key, None)) - _cost(state)
            self._states[key] = state
            while self._room < 0:
                self._room += _cost(self._states.popitem(last=False)[1])


def _cost(state: AnchorState | None) -> int:
    return _ANCHOR_CHARS + len(state.added) if state else 0
