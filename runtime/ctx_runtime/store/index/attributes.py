"""A secondary index of Memory, by trigger, file, expiry and more, so that no hook or review scans records."""

import sqlite3

from ctx_runtime.base.clock import parse_time, timestamp
from ctx_runtime.model import triggers
from ctx_runtime.model.convert import Json
from ctx_runtime.text.named_commands import named_commands
from ctx_runtime.text.strings import well_formed

SCHEMA = """
CREATE TABLE attributes (name TEXT, value TEXT, id TEXT, PRIMARY KEY (name, value, id)) WITHOUT ROWID;
CREATE INDEX attributes_by_record ON attributes (id);
"""
# Besides the kinds of trigger.
EXPIRES, RESTS_ON, ANCHORED_TO = "expires", "rests-on", "anchored-to"
# What is looked up before a tool runs: a path of its applicability, a Deadend's program, a rule's guard.
APPLIES_TO, NAMES_PROGRAM, GUARD = "applies-to", "names-program", "guard"
# A review must read the record to place it. Its value is the status.
NEEDS_READING = "needs-reading"

_READ_IF_SET = {
    "verified": ("fingerprints", "anchors", "dispute", "restsOn"),
    "candidate": ("conflictsWith", "scopeId", "sensitivity"),
}
_INDEXED_KEYS = frozenset(
    (
        "triggers",
        "guards",
        "attempt",
        "expiresAt",
        "fromTeam",
        *_READ_IF_SET["verified"],
        *_READ_IF_SET["candidate"],
    )
)


def put(db: sqlite3.Connection, record_id: str, record: Json) -> None:
    """Index a Memory that has no rows here yet."""
    paths = (record.get("applicability") or {}).get("paths") or ()
    if _INDEXED_KEYS.isdisjoint(record) and not paths:
        return
    found = [(RESTS_ON, premise) for premise in record.get("restsOn", ())]
    if record["status"] == "verified":
        found += map(triggers.parts, record.get("triggers", ()))
        found += (
            (ANCHORED_TO, tie["path"]) for key in ("anchors", "fingerprints") for tie in record.get(key, ())
        )
        found += ((APPLIES_TO, path.rstrip("/")) for path in paths)
        found += ((GUARD, guard) for guard in record.get("guards", ()))
        if "deadendId" in record:
            found += ((NAMES_PROGRAM, program) for program, _ in named_commands(record["attempt"]))
    if record["status"] in ("verified", "candidate") and record.get("expiresAt"):
        found.append((EXPIRES, timestamp(parse_time(record["expiresAt"]))))
    if _needs_reading(record):
        found.append((NEEDS_READING, record["status"]))
    # A record from outside may hold half a surrogate pair, which SQLite refuses.
    rows = [(name, well_formed(value), record_id) for name, value in found if value]
    db.executemany("REPLACE INTO attributes VALUES (?, ?, ?)", rows)


def _needs_reading(record: Json) -> bool:
    """A team's candidates are many while they are held, and the index finds those by itself."""
    if record["status"] == "candidate" and "fromTeam" in record and not record["fromTeam"].get("held"):
        return True
    return any(record.get(key) not in (None, [], "normal") for key in _READ_IF_SET.get(record["status"], ()))


def remove(db: sqlite3.Connection, record_id: str) -> None:
    db.execute("DELETE FROM attributes WHERE id = ?", (record_id,))
