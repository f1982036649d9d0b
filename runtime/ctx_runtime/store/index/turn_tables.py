"""The turns stream, applied to the index. `turns.py` reads what this writes."""

import json
import sqlite3
import string

from ctx_runtime.model import extraction
from ctx_runtime.model.convert import from_json
from ctx_runtime.model.events import TOMBSTONE, Event
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.kinds import TURN_PARTITION
from ctx_runtime.model.turn import BARRED, SESSION_COMPACTED, TURN_RECORDED, Turn
from ctx_runtime.store.index.corpus import Corpus
from ctx_runtime.store.index.digest_tables import DigestTables
from ctx_runtime.text.strings import ELLIPSIS

# A turn's key in the corpus is this plus its `seq`, clear of the records' keys.
FIRST_KEY = 1 << 40
# The column that says whether the model has read a turn.
READ_FOR: dict[extraction.Purpose, str] = {"memory": "extracted", "summary": "summarised"}
_PUNCTUATION_AS_SPACE = {ord(mark): " " for mark in string.punctuation if mark not in "_-"}
_IN_COLUMNS = ("turnId", "session", "at", "role", "tool")

# `seq` is the journal line that first told of the turn. A session is in the order of (at, seq).
# `body` is the whole turn as JSON. It takes no space: `rest` holds the keys that have no column.
SCHEMA = """
CREATE TABLE turns (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, session TEXT NOT NULL, at TEXT NOT NULL,
    role TEXT NOT NULL, speaker TEXT, tool TEXT, size INTEGER NOT NULL, recent INTEGER NOT NULL,
    captured TEXT, extracted INTEGER NOT NULL, summarised INTEGER NOT NULL, copy_key INTEGER,
    rest TEXT NOT NULL,
    body BLOB AS (CAST(
        json_patch(rest, json_object('turnId', id, 'session', session, 'at', at, 'role', role, 'tool', tool))
        AS BLOB
    ))
);
CREATE INDEX turns_in_order ON turns (session, at);
CREATE INDEX turns_by_time ON turns (at);
CREATE INDEX turns_by_role ON turns (session, role, at) WHERE role != 'tool';
CREATE INDEX turns_recent ON turns (session, at) WHERE recent AND role != 'system';
CREATE INDEX turns_by_branch ON turns (json_extract(rest, '$.branch'), at)
    WHERE json_extract(rest, '$.branch') IS NOT NULL;
CREATE INDEX turns_by_speaker ON turns (speaker) WHERE speaker IS NOT NULL;
CREATE INDEX turns_captured ON turns (session, captured) WHERE captured IS NOT NULL;
CREATE INDEX turns_captured_by_time ON turns (captured, at) WHERE captured IS NOT NULL;
CREATE INDEX turns_copied ON turns (copy_key) WHERE copy_key IS NOT NULL;
CREATE INDEX turns_unread ON turns (at) WHERE extracted = 0 AND captured IS NOT NULL AND role != 'system';
CREATE INDEX turns_unsummarised ON turns (at) WHERE summarised = 0 AND captured IS NOT NULL AND NOT recent;
CREATE TABLE barred_imports (key TEXT PRIMARY KEY, until TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE sessions (
    id TEXT PRIMARY KEY, host TEXT, last_at TEXT NOT NULL, last_seq INTEGER NOT NULL, turns INTEGER NOT NULL,
    recent INTEGER NOT NULL, summary TEXT NOT NULL DEFAULT '[]', mode TEXT NOT NULL DEFAULT 'session',
    ended INTEGER NOT NULL DEFAULT 0, memories INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,
    failure TEXT
);
CREATE INDEX sessions_in_order ON sessions (last_at, last_seq);
"""


def _indexed_text(turn: Turn) -> str:
    """A program repeats itself without meaning more by it, so each word of a tool call counts once.

    The way to the worktree, with which the call of a file tool begins, is left out.
    """
    if not turn.tool:
        return turn.searched
    start = max(turn.call.partition("\n")[0].find(turn.paths[0]), 0) if turn.paths else 0
    start *= turn.call.startswith("/")
    # Without the mark of a cut most texts are ASCII, on which every later step is quicker.
    text = turn.searched[start:].replace(ELLIPSIS, " ")
    return " ".join(dict.fromkeys(text.translate(_PUNCTUATION_AS_SPACE).split()))


class TurnTables:
    def __init__(self, db: sqlite3.Connection, corpus: Corpus) -> None:
        self._db = db
        self._corpus = corpus
        self._digests = DigestTables(db, corpus)

    def apply(self, event: Event, seq: int) -> None:
        if event.type == TURN_RECORDED:
            self._record(event, seq)
        elif event.type == SESSION_COMPACTED:
            self._compact(event)
        elif event.type == extraction.TURNS_READ:
            self._mark_read(from_json(event.body, extraction.Reading))
        elif event.type == extraction.TURN_SUMMARISED:
            self._db.execute(
                "UPDATE turns SET rest = json_set(rest, '$.gist', ?) WHERE id = ?",
                (event.body["gist"], event.record_id),
            )
        elif event.type == extraction.MODE_FIXED:
            self._db.execute("UPDATE sessions SET mode = :mode WHERE id = :session", event.body)
        elif event.type == extraction.SESSION_ENDED:
            self._db.execute("UPDATE sessions SET ended = 1 WHERE id = :session", event.body)
        elif event.type == TOMBSTONE:
            self._remove("id = ?", event.record_id)
            self._db.execute("REPLACE INTO tombstones VALUES (?)", (event.record_id,))
        if BARRED in event.body:
            self._db.executemany(
                "INSERT INTO barred_imports VALUES (?, ?) "
                "ON CONFLICT DO UPDATE SET until = max(until, excluded.until)",
                event.body[BARRED].items(),
            )

    def retire(self, up_to_seq: int) -> None:
        self._remove("seq <= ?", up_to_seq)
        self._digests.refresh()

    def _record(self, event: Event, seq: int) -> None:
        fields = event.body["turn"]
        turn = from_json(fields, Turn)
        rest = compact_json({key: fields[key] for key in fields if key not in _IN_COLUMNS}).decode()
        # A call that was pending is recorded again with its result, and keeps its place.
        if known := self._db.execute("SELECT seq FROM turns WHERE id = ?", (turn.turn_id,)).fetchone():
            seq = known[0]
            self._db.execute("UPDATE turns SET size = ?, rest = ? WHERE seq = ?", (turn.size, rest, seq))
        else:
            by = turn.role, turn.speaker, turn.tool
            captured = turn.digest if turn.origin == "capture" else None
            self._db.execute(
                "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, ?, 0, 0, ?, ?)",
                (seq, turn.turn_id, turn.session, turn.at, *by, turn.size, captured, turn.copy_key, rest),
            )
            self._db.execute(
                "INSERT INTO sessions (id, host, last_at, last_seq, turns, recent) VALUES (?, ?, ?, ?, 1, 1) "
                "ON CONFLICT DO UPDATE SET turns = turns + 1, recent = recent + 1, ended = 0, "
                "last_seq = excluded.last_seq, last_at = max(last_at, excluded.last_at)",
                (turn.session, turn.host, turn.at, seq),
            )
            self._digests.add(turn, seq)
        text = _indexed_text(turn)
        self._corpus.add(FIRST_KEY + seq, turn.turn_id, TURN_PARTITION, text, literal=bool(turn.tool))

    def _compact(self, event: Event) -> None:
        moved = self._db.execute(
            "UPDATE turns SET recent = 0 WHERE id IN (SELECT value FROM json_each(?)) AND +recent",
            (json.dumps(event.body["moved"]),),
        ).rowcount
        self._db.execute(
            "UPDATE sessions SET recent = recent - ?, summary = ? WHERE id = ?",
            (moved, json.dumps(event.body["summary"]), event.body["session"]),
        )

    def _mark_read(self, reading: extraction.Reading) -> None:
        self._db.execute(
            f"UPDATE turns SET {READ_FOR[reading.purpose]} = ? WHERE id IN (SELECT value FROM json_each(?))",
            (extraction.FAILED if reading.error else extraction.READ, json.dumps(reading.turns)),
        )
        self._db.execute(
            "UPDATE sessions SET memories = memories + ?, dropped = dropped + ?, "
            "failure = coalesce(?, failure) WHERE id = ?",
            (len(reading.memories), reading.dropped, reading.error, reading.session),
        )

    def _remove(self, where: str, value: object) -> None:
        rows = self._db.execute(
            f"SELECT seq, session, at, recent FROM turns WHERE {where}", (value,)
        ).fetchall()
        self._db.execute(f"DELETE FROM turns WHERE {where}", (value,))
        for seq, session, at, recent in rows:
            self._digests.remove(session, at, seq)
            self._corpus.remove(FIRST_KEY + seq)
            self._db.execute(
                "UPDATE sessions SET turns = turns - 1, recent = recent - ? WHERE id = ?", (recent, session)
            )
            self._db.execute("DELETE FROM sessions WHERE id = ? AND turns = 0", (session,))
