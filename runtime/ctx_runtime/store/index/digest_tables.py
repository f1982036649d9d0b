"""The searchable side of digests: one text for each request, made of the request and the answer to it.

A conversation often moves from one subject to the next. A single text for all of it would match none of
them well, and would be rewritten whole at every turn. A go-ahead such as "yes" has no subject, so what
follows it belongs to the request before.

A message that arrives or is erased only marks its request as stale. `refresh` rewrites those once for each
batch, in the batch's transaction, so no reader finds a text whose turn is gone. The digest itself is not
stored: `sessions/digest.py` makes it from the turns when it is read.
"""

import sqlite3

from ctx_runtime.model.kinds import DIGEST_PARTITION
from ctx_runtime.model.turn import Turn
from ctx_runtime.store.index.corpus import Corpus
from ctx_runtime.text.go_aheads import is_go_ahead

# A request's key in the corpus is this plus its turn's `seq`, clear of the keys of records and turns.
# The turns' keys are the highest, so that their rows are appended, which leaves SQLite's pages full.
FIRST_KEY = 1 << 39
# A request names its subject first, and goes on to pasted details that match other subjects by chance.
_REQUEST_CHARS, _ANSWER_CHARS = 600, 1500
AFTER_ANY_TIME = "~"

SCHEMA = """
CREATE TABLE requests (
    seq INTEGER PRIMARY KEY, session TEXT NOT NULL, at TEXT NOT NULL, stale INTEGER NOT NULL
);
CREATE INDEX requests_in_order ON requests (session, at);
CREATE INDEX requests_stale ON requests (stale) WHERE stale;
"""


def answer_seq(db: sqlite3.Connection, session: str, at: str, seq: int) -> int | None:
    """The agent's last message between this request and the next."""
    later = "session = ? AND (at, seq) > (?, ?)"
    following = db.execute(
        f"SELECT at, seq FROM requests WHERE {later} ORDER BY at, seq LIMIT 1", (session, at, seq)
    ).fetchone()
    # The index by role leaves out tools, and SQLite uses it only for a query that says so.
    row = db.execute(
        f"SELECT seq FROM turns WHERE {later} AND (at, seq) < (?, ?) AND role = 'assistant' "
        "AND role != 'tool' ORDER BY at DESC, seq DESC LIMIT 1",
        (session, at, seq, *(following or (AFTER_ANY_TIME, 0))),
    ).fetchone()
    return int(row[0]) if row else None


class DigestTables:
    def __init__(self, db: sqlite3.Connection, corpus: Corpus) -> None:
        self._db = db
        self._corpus = corpus

    def add(self, turn: Turn, seq: int) -> None:
        """A turn with a named speaker is from a talk among people, where nothing is asked of an agent."""
        if turn.role in ("user", "assistant"):
            self._mark_stale(turn.session, turn.at, seq)
        if turn.role == "user" and not (turn.speaker or is_go_ahead(turn.text)):
            self._db.execute("REPLACE INTO requests VALUES (?, ?, ?, 1)", (seq, turn.session, turn.at))

    def remove(self, session: str, at: str, seq: int) -> None:
        if self._db.execute("DELETE FROM requests WHERE seq = ?", (seq,)).rowcount:
            self._corpus.remove(FIRST_KEY + seq)
        self._mark_stale(session, at, seq)

    def refresh(self) -> None:
        stale = self._db.execute("SELECT session, at, seq FROM requests WHERE stale").fetchall()
        self._db.execute("UPDATE requests SET stale = 0 WHERE stale")
        with self._corpus.in_bulk():
            for session, at, seq in stale:
                turn_id, request = self._opening(seq, _REQUEST_CHARS)
                _, answer = self._opening(answer_seq(self._db, session, at, seq), _ANSWER_CHARS)
                self._corpus.add(FIRST_KEY + seq, turn_id, DIGEST_PARTITION, f"{request}\n{answer}")

    def _opening(self, seq: int | None, length: int) -> tuple[str, str]:
        """A turn's id, and the start of its text."""
        query = "SELECT id, substr(json_extract(CAST(body AS TEXT), '$.text'), 1, ?) FROM turns WHERE seq = ?"
        turn_id, text = self._db.execute(query, (length, seq)).fetchone() or ("", "")
        return turn_id, text or ""

    def _mark_stale(self, session: str, at: str, seq: int) -> None:
        self._db.execute(
            "UPDATE requests SET stale = 1 WHERE NOT stale AND seq = (SELECT seq FROM requests "
            "WHERE session = ? AND (at, seq) < (?, ?) ORDER BY at DESC, seq DESC LIMIT 1)",
            (session, at, seq),
        )
