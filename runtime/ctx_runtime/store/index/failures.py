"""Classify SQLite's errors, so that no other package needs to import `sqlite3` to handle them."""

import sqlite3

IndexFailure = sqlite3.Error
# What a full disk, a lost permission or a damaged cache can raise from any use of the store.
STORAGE_FAILURES = (OSError, sqlite3.Error)
_SYSTEM_FAULTS = ("SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_BUSY")


def is_corruption(error: sqlite3.Error) -> bool:
    """Whether the cache itself is at fault, rather than the disk or a limit, so that a rebuild helps."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ")) or (
        "no such table" in str(error)
    )


def is_system_failure(error: Exception) -> bool:
    """Whether the disk, a limit or the cache is at fault, and not the request or this program."""
    named = getattr(error, "sqlite_errorname", "").startswith(_SYSTEM_FAULTS)
    return isinstance(error, OSError) or named or (isinstance(error, sqlite3.Error) and is_corruption(error))


def ends_transaction(error: Exception) -> bool:
    """Whether SQLite may have rolled back more than the statement that failed."""
    own_fault = isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError)
    return isinstance(error, sqlite3.DatabaseError) and not own_fault
