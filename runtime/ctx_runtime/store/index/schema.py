"""The tables of the index. They are a cache, so a change here needs a new version and no migration."""

from ctx_runtime.store.index import attributes, digest_tables, turn_tables
from ctx_runtime.text.terms import TERMS_VERSION

# An index of any other version is rebuilt from the journal.
INDEX_VERSION = 22 * 1000 + TERMS_VERSION
# A record that a team gave, and that waits to be accepted.
HELD = "status = 'candidate' AND json_extract(CAST(body AS TEXT), '$.fromTeam.held')"
SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE records (
    num INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL, owner TEXT,
    at TEXT NOT NULL, revision TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (id, kind)
);
CREATE INDEX records_in_order ON records (kind);
CREATE INDEX records_by_status ON records (kind, status, at);
CREATE INDEX records_by_owner ON records (kind, owner, at) WHERE owner IS NOT NULL;
CREATE TABLE counts (kind TEXT, status TEXT, n INTEGER NOT NULL, PRIMARY KEY (kind, status)) WITHOUT ROWID;
CREATE TABLE revisions (id TEXT, revision TEXT, imported INTEGER, PRIMARY KEY (id, revision)) WITHOUT ROWID;
CREATE TABLE tombstones (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE lines (
    stream TEXT, seq INTEGER, at TEXT NOT NULL, type TEXT NOT NULL, record TEXT NOT NULL, request TEXT,
    segment INTEGER NOT NULL, offset INTEGER NOT NULL, PRIMARY KEY (stream, seq)
) WITHOUT ROWID;
CREATE INDEX lines_by_record ON lines (record);
CREATE INDEX lines_by_request ON lines (request) WHERE request IS NOT NULL;
CREATE TABLE activity (
    seq INTEGER PRIMARY KEY, at TEXT NOT NULL, type TEXT NOT NULL, subject TEXT NOT NULL, body BLOB NOT NULL
);
CREATE INDEX activity_by_subject ON activity (type, subject);
CREATE TABLE v1_files (
    path TEXT PRIMARY KEY, state TEXT NOT NULL, digest TEXT, stamp TEXT, envelope BLOB
) WITHOUT ROWID;
CREATE INDEX v1_files_by_state ON v1_files (state);
CREATE TABLE team_copies (id TEXT PRIMARY KEY, state TEXT NOT NULL, revision TEXT, synced TEXT) WITHOUT ROWID;
CREATE INDEX team_copies_unreadable ON team_copies (state) WHERE state = 'unreadable';
CREATE INDEX records_held ON records (num, kind) WHERE {HELD};
CREATE TABLE tracked_files (
    folder TEXT, name TEXT, stamp TEXT, id TEXT, revision TEXT, base TEXT, fault TEXT,
    PRIMARY KEY (folder, name)
) WITHOUT ROWID;
{turn_tables.SCHEMA}
{digest_tables.SCHEMA}
{attributes.SCHEMA}
"""
