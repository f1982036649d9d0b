"""Find the records that still have to be embedded.

There is no separate queue that could be lost or disagree with the store. The vector file holds one cursor
for each journal stream, and the backlog is the lines after it. A line only says which record to look at: the
text is read from the record as it is now, so handling a line twice is harmless.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import SEMANTIC
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import TOMBSTONE
from ctx_runtime.model.kinds import KINDS, TURN_PARTITION
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.turn import TURN_RECORDED
from ctx_runtime.search.embedding import vector_file
from ctx_runtime.search.embedding.card import installed
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.vector_search import VectorCursor
from ctx_runtime.text.secrets import scrub


class TextToEmbed(NamedTuple):
    partition: str
    text: str


class EmbeddingBatch(NamedTuple):
    """The current state of the records that a run of journal lines names, and the cursor after that run."""

    stream: str
    # None for a record that must have no vector: it is erased, or is not searched by meaning.
    records: dict[str, TextToEmbed | None]
    cursor: VectorCursor


class _EmbeddedStream(NamedTuple):
    # An SQL condition on `type`, for the lines that can change a searched text.
    condition: str
    read: Callable[[Reader, str], TextToEmbed | None]


def _record(store: Reader, record_id: str) -> TextToEmbed | None:
    if (record := store.unfiltered(record_id, _RECORD_KINDS)) is None:
        return None
    kind, content = KINDS[record.KIND], to_json(record)
    if not (partition := kind.partition(content)):
        return None
    if not isinstance(record, Memory):
        # Secrets are removed because the model may be a remote one.
        return TextToEmbed(partition, scrub(kind.indexed_text(content)))
    # Its text must not be sent to an endpoint. Keyword search still finds it.
    if not record.may_go("remote_model") and _model_is_remote():
        return None
    return TextToEmbed(partition, "\n".join((record.text, *record.cues)))


def _model_is_remote() -> bool:
    """True when in doubt, so that a missing or unreadable card sends nothing out."""
    try:
        card = installed()
    except Unavailable:
        return True
    return card is None or bool(card.endpoint)


def _turn(store: Reader, turn_id: str) -> TextToEmbed | None:
    turn = Turns(store).find(turn_id)
    # A tool's output is found by its exact words, and would take the embedder most of its time.
    return TextToEmbed(TURN_PARTITION, turn.text) if turn and turn.role != "tool" else None


_RECORD_KINDS = [name for name, kind in KINDS.items() if kind.searched_fields or kind.search_text]
# In order of priority: a long backlog of turns must not delay a new Memory.
_STREAMS = {
    "records": _EmbeddedStream(" OR ".join(f"type GLOB '{kind}.*'" for kind in _RECORD_KINDS), _record),
    "turns": _EmbeddedStream(f"type = '{TURN_RECORDED}'", _turn),
}
_AFTER = f"FROM lines WHERE stream = ? AND seq > ? AND (type = '{TOMBSTONE}' OR {{}})"


def is_other_journal(store: Reader, cursors: Mapping[str, VectorCursor]) -> bool:
    """Whether a cursor names a line that this journal lacks, as after a restore or a copied cache."""
    query = "SELECT 1 FROM lines WHERE stream = ? AND seq = ? AND at = ?"
    return any(
        not store.db.execute(query, (stream, *cursor)).fetchone() for stream, cursor in cursors.items()
    )


def next_batch(store: Reader, cursors: Mapping[str, VectorCursor], limit: int) -> EmbeddingBatch | None:
    """Up to `limit` lines of the first stream that has any after its cursor, or None if none has."""
    for stream, source in _STREAMS.items():
        lines = store.db.execute(
            f"SELECT record, seq, at {_AFTER.format(source.condition)} ORDER BY seq LIMIT ?",
            (stream, cursors.get(stream, VectorCursor()).seq, limit),
        ).fetchall()
        if lines:
            records = {record_id: source.read(store, record_id) for record_id, _, _ in lines}
            return EmbeddingBatch(stream, records, VectorCursor(*lines[-1][1:]))
    return None


def pending(store: Reader) -> int:
    """How many records wait for a vector.

    The count is exact while the embedder has the vectors loaded. Otherwise it is an estimate: the number of
    Memories less the number of stored vectors.
    """
    if meaning := store.project.meaning:
        return sum(
            store.db.execute(
                f"SELECT count(DISTINCT record) {_AFTER.format(source.condition)}",
                (stream, meaning.cursors.get(stream, VectorCursor()).seq),
            ).fetchone()[0]
            for stream, source in _STREAMS.items()
        )
    if not store.settings[SEMANTIC]:
        return 0
    try:
        card = installed()
    except Unavailable:
        card = None
    embedded = vector_file.count(store.project.layout, card) if card else 0
    return max(store.count_memories() - embedded, 0)
