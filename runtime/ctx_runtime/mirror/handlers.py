"""The Markdown mirror: one file for each Memory, which people can edit."""

from attrs import frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import MIRROR
from ctx_runtime.mirror import sync
from ctx_runtime.mirror.folder import mirror_folder
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index.tracked_files import last_seen
from ctx_runtime.store.store import Store


@frozen
class Sync(Strict):
    # Also write the files that are missing, or hold an old revision.
    restore: bool = False


@frozen
class BrokenFile:
    name: str
    reason: str


@frozen(kw_only=True)
class MirrorState:
    enabled: bool
    folder: str | None = None
    files: int = 0
    # Memories with no file: private ones, and those whose file was removed.
    without_file: int = 0
    taken_in: int = 0
    written: int = 0
    broken: tuple[BrokenFile, ...] = ()


@operation("mirror.sync", "maintenance")
def sync_mirror(store: Store, caller: Caller, request: Sync) -> MirrorState:
    """Import edited files, write changed Memories, and report the state of the mirror."""
    if not store.index.settings[MIRROR]:
        if request.restore:
            raise InvalidRequest("the mirror is off; `ctx mirror enable` switches it on")
        return MirrorState(enabled=False)
    result = sync.sync(store, restore=request.restore)
    tracked = last_seen(store.index, "mirror").values()
    files = sum(bool(row.id and row.stamp) for row in tracked)
    return MirrorState(
        enabled=True,
        folder=mirror_folder(store.index),
        files=files,
        without_file=store.index.count_memories() - files,
        taken_in=len(result.imported),
        written=len(result.written),
        broken=tuple(BrokenFile(row.name, row.fault) for row in tracked if row.fault),
    )
