"""A look-up table of the Memories that have a trigger, an expiry, a premise or a doubt, so nothing scans."""

import sqlite3

from ctx_runtime.base.clock import parse_time, timestamp
from ctx_runtime.model import triggers
from ctx_runtime.model.convert import Json

SCHEMA = """
CREATE TABLE marks (mark TEXT, value TEXT, id TEXT, PRIMARY KEY (mark, value, id)) WITHOUT ROWID;
CREATE INDEX marks_by_record ON marks (id);
"""
# Besides the kinds of trigger.
EXPIRES, RESTS_ON = "expires", "rests-on"
# A review must read the record to place it. Its value is the status.
IN_QUESTION = "in-question"

_QUESTIONED_BY = {
    "verified": ("fingerprints", "dispute", "restsOn"),
    "candidate": ("conflictsWith", "scopeId", "sensitivity"),
}
_MARKED_BY = frozenset(
    ("triggers", "expiresAt", "fromTeam", *_QUESTIONED_BY["verified"], *_QUESTIONED_BY["candidate"])
)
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
    if _is_in_question(record):
        marks.append((IN_QUESTION, record["status"]))
    db.executemany("REPLACE INTO marks VALUES (?, ?, ?)", [(*mark, record_id) for mark in marks if mark[1]])


def _is_in_question(record: Json) -> bool:
    """A team's candidates are many while they are held, and the index finds those by itself."""
    if record["status"] == "candidate" and "fromTeam" in record and not record["fromTeam"].get("held"):
        return True
    return any(
        record.get(key) not in (None, [], "normal") for key in _QUESTIONED_BY.get(record["status"], ())
    )


def remove(db: sqlite3.Connection, record_id: str) -> None:
    db.execute("DELETE FROM marks WHERE id = ?", (record_id,))


def also_searched(record: Json) -> list[str]:
    """The texts, beyond the v1 format's, under which a Memory is found."""
    if record.keys().isdisjoint(_ALSO_SEARCHED):
        return []
    found = (record[key] for key in _ALSO_SEARCHED if record.get(key))
    return [text for value in found for text in ([value] if isinstance(value, str) else value)]
