"""What still has to be embedded: the records that the journal has touched since the vectors' cursors."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ctx_runtime.errors import Unavailable
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import RECORD_CLASSES, TOMBSTONE
from ctx_runtime.model.secrets import scrub
from ctx_runtime.model.turn import TURN_RECORDED
from ctx_runtime.recall.embedding import vector_file
from ctx_runtime.recall.embedding.card import installed
from ctx_runtime.recall.meaning import Cursor
from ctx_runtime.settings import SEMANTIC
from ctx_runtime.store import shelves
from ctx_runtime.store.reader import Reader
from ctx_runtime.store.turn_tables import SHELF
from ctx_runtime.store.turns import Turns


class Shelved(NamedTuple):
    shelf: str
    text: str


class Changes(NamedTuple):
    stream: str
    # None for a record that is gone.
    records: dict[str, Shelved | None]
    cursor: Cursor


class _Source(NamedTuple):
    # An SQL condition on `type`, for the lines that can change a searched text.
    lines: str
    read: Callable[[Reader, str], Shelved | None]


def _memory(store: Reader, record_id: str) -> Shelved | None:
    if (memory := store.memory(record_id)) is None:
        return _imported(store, record_id)
    # With no vector, it is still found by its words.
    if not memory.may_go("remote_model") and _model_is_remote():
        return None
    shelf = "memory" if memory.status == "verified" else "unverified"
    return Shelved(shelf, "\n".join((memory.text, *memory.cues)))


def _imported(store: Reader, record_id: str) -> Shelved | None:
    for kind in shelves.SHELVED_KINDS:
        record = store.find(RECORD_CLASSES[kind], record_id)
        if record and (place := shelves.shelved(kind, to_json(record))):
            # The model may be a remote one.
            return Shelved(place[0], scrub(place[1]))
    return None


def _model_is_remote() -> bool:
    try:
        card = installed()
    except Unavailable:
        return True
    return card is None or bool(card.endpoint)


def _turn(store: Reader, turn_id: str) -> Shelved | None:
    turn = Turns(store).find(turn_id)
    # A tool's output is found by its exact words, and would take the embedder most of its time.
    return Shelved(SHELF, turn.text) if turn and turn.role != "tool" else None


_RECORD_KINDS = ("knowledge", "deadend", *shelves.SHELVED_KINDS)
# By stream, the most wanted first.
_SOURCES = {
    "records": _Source(" OR ".join(f"type GLOB '{kind}.*'" for kind in _RECORD_KINDS), _memory),
    "turns": _Source(f"type = '{TURN_RECORDED}'", _turn),
}
_AFTER = f"FROM lines WHERE stream = ? AND seq > ? AND (type = '{TOMBSTONE}' OR {{}})"


def is_foreign(store: Reader, cursors: Mapping[str, Cursor]) -> bool:
    """Whether the vectors were made from another journal than the one that is here now."""
    query = "SELECT 1 FROM lines WHERE stream = ? AND seq = ? AND at = ?"
    return any(
        not store.db.execute(query, (stream, *cursor)).fetchone() for stream, cursor in cursors.items()
    )


def next_changes(store: Reader, cursors: Mapping[str, Cursor], most: int) -> Changes | None:
    for stream, source in _SOURCES.items():
        lines = store.db.execute(
            f"SELECT record, seq, at {_AFTER.format(source.lines)} ORDER BY seq LIMIT ?",
            (stream, cursors.get(stream, Cursor()).seq, most),
        ).fetchall()
        if lines:
            records = {record_id: source.read(store, record_id) for record_id, _, _ in lines}
            return Changes(stream, records, Cursor(*lines[-1][1:]))
    return None


def pending(store: Reader) -> int:
    """Exact while the embedder has the vectors loaded. Otherwise, the Memories that have none."""
    if meaning := store.project.meaning:
        return sum(
            store.db.execute(
                f"SELECT count(DISTINCT record) {_AFTER.format(source.lines)}",
                (stream, meaning.cursors.get(stream, Cursor()).seq),
            ).fetchone()[0]
            for stream, source in _SOURCES.items()
        )
    if not store.settings[SEMANTIC]:
        return 0
    try:
        card = installed()
    except Unavailable:
        card = None
    embedded = vector_file.count(store.project.layout, card) if card else 0
    return max(store.count("knowledge") + store.count("deadend") - embedded, 0)
