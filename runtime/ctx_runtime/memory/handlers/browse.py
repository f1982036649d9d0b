"""List Memory, and show the history of one record."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import NotFound
from ctx_runtime.memory.access import ALL_STATUSES, RETIRED_STATUSES, Memories
from ctx_runtime.memory.approval import awaits_approval
from ctx_runtime.memory.labels import scope_meant, type_meant
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Json, Strict
from ctx_runtime.model.memory import Ending, Memory
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.stream import Stream

State = Literal["candidate", "verified", "rejected", "deprecated", "obsolete", Ending]

_BOOKKEEPING = (
    "revision",
    "parentRevision",
    "earlierRevisions",
    "updatedAt",
    "fingerprints",
    "anchors",
    "governance",
    "fromTeam",
)


@frozen(kw_only=True)
class Browse(Strict):
    # Only those that hold each of these words, or parts of words, in their text or id.
    query: str = ""
    type: str | None = None
    scope: str | None = None
    scope_id: str | None = None
    tags: tuple[str, ...] = ()
    status: State | None = None
    all: bool = False
    limit: int = field(default=100, validator=not_negative)
    offset: int = field(default=0, validator=not_negative)

    def warnings(self) -> Iterator[str]:
        if self.all and self.status:
            yield "`all` has no effect with `status`"


@frozen
class Page:
    memories: tuple[Memory, ...]
    more: bool
    # The ids of the verified rules on this page that have no approval in this store.
    unapproved: tuple[str, ...] = field(default=(), metadata=OPTIONAL)


@frozen(kw_only=True)
class ShowHistory(Strict):
    id: str = field(validator=not_blank)


@frozen(kw_only=True)
class Change:
    at: str
    action: str
    # The channel and host of the request; for a record from outside, where it came from.
    by: Json
    reason: str | None
    revision: str | None
    # For each key that changed, `from` and `to`.
    changes: Json


@frozen
class History:
    id: str
    record: Memory
    entries: tuple[Change, ...]


@operation("memory.browse", "read")
def browse(store: Reader, caller: Caller, request: Browse) -> Page:
    """List the project's and the user's Memory, newest first. By default only verified records are listed."""
    wanted = request.status or (None if request.all else "verified")
    statuses = (wanted,) if wanted in ALL_STATUSES else RETIRED_STATUSES if wanted else ALL_STATUSES
    memories = Memories(store, caller, scope_id=request.scope_id).for_lookup(statuses)
    scope = scope_meant(memories, request.scope)
    chosen = (
        memory
        for memory in memories.newest_first(type_meant(memories, request.type), request.query)
        if wanted in (None, memory.status, lifecycle.state_of(memory))
        and scope in (None, memory.scope)
        and request.scope_id in (None, memory.scope_id)
        and memory.has_tags(request.tags)
    )
    start, limit = min(request.offset, 2**31), min(request.limit, 2**31)
    page = list(islice(chosen, start, start + limit + 1))
    shown = tuple(map(memories.flagged, page[:limit]))
    unapproved = tuple(m.key for m in shown if all(awaits_approval(reader, m) for reader in memories.stores))
    return Page(shown, len(page) > limit, unapproved)


@operation("memory.history", "read", needs_index=True)
def history(store: Reader, caller: Caller, request: ShowHistory) -> History:
    """Show who changed what in a Memory, when and why, oldest first."""
    memories = Memories(store, caller, with_user_store=False).for_lookup()
    if (memory := memories.get(memory_id := request.id.strip())) is None:
        if store.unfiltered_memory(memory_id):
            raise NotFound(f"{memory_id} is not for this caller; the user can see it with `ctx history`")
        raise NotFound(f"there is no Memory {memory_id[:80]!r}; `ctx memories --all` lists them")
    stream, entries = Stream(store.project.layout.journal, "records"), []
    before: Json = {}
    for own, last in store.lines_of(memory.key):
        line = stream.line_at(*own)
        if not line.body or not (record := line.body.get("record")):
            continue
        by = (stream.line_at(*last).body or {}).get("by") or {"channel": "import"}
        governance = (
            record.get("governance") if record.get("governance") != before.get("governance") else None
        )
        entries.append(
            Change(
                at=line.at,
                action=line.type.partition(".")[2],
                by=by | _origin(line.body),
                reason=line.body.get("reason") or (governance or {}).get("reason"),
                revision=record.get("revision"),
                changes=_changes(before, record),
            )
        )
        before = record
    return History(memory.key, memories.flagged(memory), tuple(entries))


def _origin(body: Json) -> Json:
    if "source" not in body:
        return {}
    author = body["record"].get("fromTeam", {}).get("author")
    return {"from": body["source"]} | ({"author": author} if author else {})


def _changes(before: Json, after: Json) -> Json:
    keys = (key for key in {**before, **after} if key not in _BOOKKEEPING)
    if not before:
        keys = (
            key for key in ("statement", "attempt", "reason", "status", "scope", "source") if key in after
        )
    return {k: {"from": before.get(k), "to": after.get(k)} for k in keys if before.get(k) != after.get(k)}
