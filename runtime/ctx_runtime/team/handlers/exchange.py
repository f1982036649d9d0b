"""The store's half of a sync. The command and the service both drive these; no agent is offered them."""

from attrs import field, frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.operations.table import operation
from ctx_runtime.store.store import Store
from ctx_runtime.team import folder, rows, sync_state
from ctx_runtime.team.connection import Team, require_connection
from ctx_runtime.team.policy import MOST_BYTES
from ctx_runtime.team.rows import Push, TeamRow
from ctx_runtime.team.sync_state import SyncCursor


@frozen(kw_only=True)
class OfConnection(Strict):
    connection: str


@frozen(kw_only=True)
class BeginSync(OfConnection):
    # Discard the sync state, as is needed after the database was restored from a backup.
    afresh: bool = False
    read_only: bool = False


@frozen(kw_only=True)
class PulledPage(OfConnection):
    start: SyncCursor
    end: SyncCursor
    rows: tuple[TeamRow, ...]


@frozen(kw_only=True)
class PageImported:
    cursor: SyncCursor
    # None if another sync has moved the cursor meanwhile. Then the page was skipped.
    taken: rows.PullCounts | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class SyncFolder(OfConnection):
    asked: bool = False
    restore: bool = False


@operation("exchange.begin", "maintenance")
def begin(store: Store, caller: Caller, request: BeginSync) -> SyncCursor:
    """Return the cursor up to which the store has read the team's database."""
    team = _team(store, request)
    with store.transaction():
        cursor = sync_state.begin(store.index, team, afresh=request.afresh).cursor
        sync_state.advance(store.index, team, read_only=request.read_only, synced_at=caller.now)
    return cursor


@operation("exchange.take", "maintenance", text_limit=2 * MOST_BYTES)
def take(store: Store, caller: Caller, request: PulledPage) -> PageImported:
    """Import a page of the database's rows."""
    team = _team(store, request)
    with store.transaction():
        cursor = sync_state.begin(store.index, team).cursor
    if cursor != request.start:
        return PageImported(cursor=cursor)
    return PageImported(cursor=request.end, taken=rows.import_page(store, team, request.rows, request.end))


@operation("exchange.offer", "maintenance")
def offer(store: Store, caller: Caller, request: OfConnection) -> tuple[Push, ...]:
    """Return the next page of rows to push to the database."""
    return rows.next_page(store, _team(store, request))


@operation("exchange.files", "maintenance")
def files(store: Store, caller: Caller, request: SyncFolder) -> folder.FolderSyncStep:
    """Import some changed files of the team's folder and, once all are read, write some changed records."""
    return folder.exchange(store, _team(store, request), asked=request.asked, restore=request.restore)


def _team(store: Store, request: OfConnection) -> Team:
    if (team := require_connection(store.project)).id != request.connection:
        raise Unavailable("another team was connected during this sync; run it again")
    return team
