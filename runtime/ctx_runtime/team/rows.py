"""Sync with a team through a database: import its rows, and prepare rows to push, a page at a time.

The service does the network's part, and can fail at any point. Both directions are therefore safe to repeat.
The cursor advances in the same transaction as the merged records, so an interrupted page is pulled again. A
push is never marked as sent: it stays pending until its row comes back in a pull. Each push names the
revision that it replaces, and the database skips it if a teammate got there first.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from attrs import evolve, frozen

from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.kinds import RECORD_CLASSES, SHARED_KINDS
from ctx_runtime.store.index.team_copies import TeamCopy, copy_of, note_copy
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.store import Store
from ctx_runtime.team import incoming, sync_state
from ctx_runtime.team.connection import Team
from ctx_runtime.team.outgoing import Action, pending
from ctx_runtime.team.policy import Shared, as_shared, unfit_for
from ctx_runtime.team.sync_state import SyncCursor

# A page ends with whichever it reaches first. This bounds how long it blocks the store's writer.
PAGE_ROWS, PAGE_BYTES = 250, 1024 * 1024


@frozen(kw_only=True)
class TeamRow:
    """What the database holds of one record. A withdrawn or forgotten one has no body."""

    id: str
    kind: str | None = None
    revision: str | None = None
    # The revisions that the database held before, separated by spaces.
    earlier: str = ""
    body: str | None = None
    forgotten: bool = False
    author: str | None = None
    # Whether the author is the login that reads it.
    is_own: bool = False


@frozen(kw_only=True)
class Push:
    id: str
    action: Action
    # It is skipped unless the database still holds this revision.
    base: str | None = None
    kind: str | None = None
    revision: str | None = None
    body: str | None = None


@frozen
class PullCounts:
    received: int
    erased: int


def import_page(store: Store, team: Team, rows: tuple[TeamRow, ...], end: SyncCursor) -> PullCounts:
    """Apply a page's tombstones, merge its records, and advance the cursor to `end`."""
    index = store.index
    news = {row.id: _record(team, row) for row in rows if row.body and _ours(index, row) != row.revision}
    tombstones = {row.id for row in rows if row.forgotten and row.id.isprintable()}
    erased = incoming.forget(store, tombstones, filter(None, news.values()))
    received: list[bool] = []

    def merge_rows() -> Iterator[Event]:
        for row in rows:
            events = _merge_row(store.index, team, row, news)
            yield from events
            received.append(bool(events))
            copy = copy_of(store.index, row.id)
            if copy and not row.forgotten and _ours(store.index, row) != copy.synced:
                sync_state.recheck(store.index, team, row.id)
        sync_state.advance(store.index, team, cursor=end)

    store.write(merge_rows())
    return PullCounts(sum(received), erased)


def next_page(store: Store, team: Team) -> tuple[Push, ...]:
    """The next rows to push. The same page is returned until a pull shows that the database has them."""
    page, size = [], 0
    with store.transaction():
        for change in pending(store.index, team):
            assert change.action
            push = Push(id=change.id, action=change.action, base=change.base)
            if change.record and change.action == "send":
                record = as_shared(change.record)
                body = compact_json(to_json(record)).decode()
                push = evolve(push, kind=record.KIND, revision=record.revision, body=body)
            page.append(push)
            size += len(push.body or "")
            if len(page) == PAGE_ROWS or size >= PAGE_BYTES:
                break
    return tuple(page)


def _record(team: Team, row: TeamRow) -> Shared | None:
    """Parse a row's body. None unless it is intact, matches its row, and suits this team."""
    with suppress(ValueError, KeyError, RecursionError):
        cls = RECORD_CLASSES[row.kind if row.kind in SHARED_KINDS else ""]
        record = as_shared(cast(Shared, from_json(json.loads(row.body or ""), cls)))
        sound = (record.key, record.revision) == (row.id, row.revision) and record.sealed() is record
        return record if sound and not unfit_for(team, record) else None
    return None


def _merge_row(index: Index, team: Team, row: TeamRow, news: dict[str, Shared | None]) -> list[Event]:
    """The events that merge one row. It also notes which revision the team holds."""
    events, earlier = list[Event](), row.earlier.split()
    copy = TeamCopy("live", row.revision, row.revision)
    if row.forgotten:
        copy = TeamCopy("forgotten")
    elif row.body is None:
        ours = _ours(index, row)
        # A passage is shared again as it was, once its document is clean.
        is_synced = ours in (row.revision, *earlier) and not (row.is_own and row.kind == "passage")
        copy = TeamCopy("withdrawn" if row.is_own else "closed", row.revision, ours if is_synced else None)
    elif record := news.get(row.id) or _own_handoff(team, row):
        try:
            events = incoming.merge_from_team(index, team, record, row.author, earlier)
        except ValueError:
            copy = TeamCopy("unreadable", row.revision)
    elif row.id in news:
        copy = TeamCopy("unreadable", row.revision)
    note_copy(index, row.id, copy)
    return events


def _own_handoff(team: Team, row: TeamRow) -> Shared | None:
    """A handoff that this store has already. It is merged again to note that the team holds its parts."""
    return _record(team, row) if row.kind == "handoff" else None


def _ours(index: Index, row: TeamRow) -> str | None:
    return index.revision_of(row.id, SHARED_KINDS)
