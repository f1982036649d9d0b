"""One complete sync with a team. It blocks, and is the same in `ctx team sync` and in the service.

Against PostgreSQL it is optimistic replication. Every accepted change gets the next sequence number of its
space, and the store keeps a cursor into that sequence.

1. Pull the rows after the cursor, a page at a time. The store merges a page and then moves the cursor.
2. Push a page of local changes. Each names the revision on which it is based, and the database skips it
   if the record has changed since.
3. Pull again, which brings back both our own changes and those that won over ours. Repeat from 2.

A change counts as sent only once it has been pulled back. So there is no acknowledgement to lose, and a sync
that is cut off at any point is simply run again. If the database does not know the cursor, as after a restore
from backup, the store starts over from the beginning.
"""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ctx_ipc.erasure import finish_in_projects
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.team.connection import Team
from ctx_runtime.team.rows import Push
from ctx_runtime.team.sync_state import SyncCounts, SyncCursor

if TYPE_CHECKING:
    from ctx_actors.team.space import Space

# Runs one of the `exchange` operations on the store.
Call = Callable[[str, Json], Any]
# Is told how many more records were processed, and how many are known to remain.
OnProgress = Callable[[int, int], None]

# A push is refused if a teammate changed the record first. This many in a row means that something is wrong.
_TRIES_FOR_ONE_PAGE = 20


def sync_folder(
    call: Call,
    team: Team,
    on_progress: OnProgress | None = None,
    *,
    asked: bool = False,
    restore: bool = False,
) -> SyncCounts:
    totals, more = Counter[str](), True
    while more:
        done = call("exchange.files", {"connection": team.id, "asked": asked, "restore": restore})
        more, unread, restore = done.pop("more"), done.pop("unread"), False
        totals.update(done)
        if on_progress:
            on_progress(sum(done.values()), unread)
    return SyncCounts(**totals)


class DatabaseSync:
    def __init__(self, call: Call, team: Team, space: "Space", on_progress: OnProgress | None = None) -> None:
        self._call, self._space, self._on_progress = call, space, on_progress
        self._connection: Json = {"connection": team.id}
        self._cursor = SyncCursor()
        self._counts = Counter[str]()
        self._is_own = team.is_own

    def run(self) -> SyncCounts:
        may_write = self._space.role() != "reader"
        begin = self._connection | {"readOnly": not may_write}
        self._cursor = from_json(self._call("exchange.begin", begin), SyncCursor)
        if not self._space.knows(self._cursor):
            self._cursor = from_json(self._call("exchange.begin", begin | {"afresh": True}), SyncCursor)
        self._pull(self._space.count_after(self._cursor) if self._on_progress else 0)
        tries = 0
        while may_write and (
            page := from_json(self._call("exchange.offer", self._connection), tuple[Push, ...])
        ):
            taken = self._space.push(page)
            self._pull(0)
            tries = 0 if taken else tries + 1
            if tries == _TRIES_FOR_ONE_PAGE:
                raise Unavailable(f"the team's database keeps rejecting {page[0].id}; sync again later")
            self._counts["sent"] += taken.count("send")
            self._counts["withdrawn"] += taken.count("withdraw")
            self._counts["forgotten"] += taken.count("forget")
        if self._is_own and self._counts["erased"]:
            finish_in_projects()
        return SyncCounts(**self._counts)

    def _pull(self, left: int) -> None:
        while (page := self._space.fetch(self._cursor)).rows:
            asked = {"start": to_json(self._cursor), "end": to_json(page.end), "rows": to_json(page.rows)}
            answer = self._call("exchange.take", self._connection | asked)
            self._cursor = from_json(answer["cursor"], SyncCursor)
            if taken := answer.get("taken"):
                self._counts["received"] += taken["received"]
                self._counts["erased"] += taken["erased"]
            if self._on_progress:
                left = max(left - len(page.rows), 0)
                self._on_progress(len(page.rows), left)
