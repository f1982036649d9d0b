"""A look-up table for the few Memories that have a trigger, an expiry or a premise, so nothing scans."""

import sqlite3

from ctx_runtime.model import triggers
from ctx_runtime.model.clock import parse_time, timestamp
from ctx_runtime.model.convert import Json

SCHEMA = """
CREATE TABLE marks (mark TEXT, value TEXT, id TEXT, PRIMARY KEY (mark, value, id)) WITHOUT ROWID;
CREATE INDEX marks_by_record ON marks (id);
"""
# Besides the kinds of trigger.
EXPIRES, RESTS_ON = "expires", "rests-on"

_MARKED_BY = frozenset(("triggers", "expiresAt", "restsOn"))
_ALSO_SEARCHED = ("reasons", "alternatives", "title", "tags", "cues")


def put(db: sqlite3.Connection, record_id: str, record: Json) -> None:
    """Mark a record that has no marks yet."""
    if _MARKED_BY.isdisjoint(record):
        return
    marks = [(RESTS_ON, premise) for premise in record.get("restsOn", ())]
    if record["status"] == "verified":
        marks += map(triggers.parts, record.get("triggers", ()))
    if record["status"] in ("verified", "candidate") and record.get("expiresAt"):
        marks.append((EXPIRES, timestamp(parse_time(record["expiresAt"]))))
    db.executemany("REPLACE INTO marks VALUES (?, ?, ?)", [(*mark, record_id) for mark in marks if mark[1]])


def remove(db: sqlite3.Connection, record_id: str) -> None:
    db.execute("DELETE FROM marks WHERE id = ?", (record_id,))


def also_searched(record: Json) -> list[str]:
    """The texts, beyond the v1 format's, under which a Memory is found."""
    if record.keys().isdisjoint(_ALSO_SEARCHED):
        return []
    found = (record[key] for key in _ALSO_SEARCHED if record.get(key))
    return [text for value in found for text in ([value] if isinstance(value, str) else value)]
