"""One sync, from first to last. It blocks, and is the same in the command and in the service.

Against a database it pulls, pushes a page, and pulls again. A change counts as sent only once it has come
back, so there is one way in which the store learns what the team holds, and no acknowledgement to lose.
"""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from attrs import define

from ctx_ipc.erasure import finish_in_projects
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.team.connection import Team
from ctx_runtime.team.rows import Push
from ctx_runtime.team.sync_state import SyncCursor

if TYPE_CHECKING:
    from ctx_actors.team.space import Space

# Runs one of the `exchange` operations on the store.
Call = Callable[[str, Json], Any]
# Hears how many more records were gone through, and how many are known to be left.
OnProgress = Callable[[int, int], None]

# Others may keep winning the race for a record. They cannot do so for ever, unless something is wrong.
_TRIES_FOR_ONE_PAGE = 20


@define
class Tally:
    received: int = 0
    # Records that the team had forgotten, and that are now erased here.
    erased: int = 0
    sent: int = 0
    withdrawn: int = 0
    forgotten: int = 0


def sync_folder(
    call: Call, team: Team, watcher: OnProgress | None = None, *, asked: bool = False, restore: bool = False
) -> Tally:
    totals, more = Counter[str](), True
    while more:
        done = call("exchange.files", {"connection": team.id, "asked": asked, "restore": restore})
        more, unread, restore = done.pop("more"), done.pop("unread"), False
        totals.update(done)
        if watcher:
            watcher(sum(done.values()), unread)
    return Tally(**totals)


class DatabaseSync:
    def __init__(self, call: Call, team: Team, space: "Space", watcher: OnProgress | None = None) -> None:
        self._call, self._space, self._watcher = call, space, watcher
        self._of: Json = {"connection": team.id}
        self._cursor = SyncCursor()
        self._tally = Tally()
        self._is_own = team.is_own

    def run(self) -> Tally:
        may_write = self._space.role() != "reader"
        begin = self._of | {"readOnly": not may_write}
        self._cursor = from_json(self._call("exchange.begin", begin), SyncCursor)
        if not self._space.knows(self._cursor):
            self._cursor = from_json(self._call("exchange.begin", begin | {"afresh": True}), SyncCursor)
        self._pull(self._space.count_after(self._cursor) if self._watcher else 0)
        tries = 0
        while may_write and (page := from_json(self._call("exchange.offer", self._of), tuple[Push, ...])):
            taken = self._space.push(page)
            self._pull(0)
            tries = 0 if taken else tries + 1
            if tries == _TRIES_FOR_ONE_PAGE:
                raise Unavailable(f"the team's database keeps passing over {page[0].id}; sync again later")
            self._tally.sent += taken.count("send")
            self._tally.withdrawn += taken.count("withdraw")
            self._tally.forgotten += taken.count("forget")
        if self._is_own and self._tally.erased:
            finish_in_projects()
        return self._tally

    def _pull(self, left: int) -> None:
        while (page := self._space.fetch(self._cursor)).rows:
            asked = {"start": to_json(self._cursor), "end": to_json(page.end), "rows": to_json(page.rows)}
            answer = self._call("exchange.take", self._of | asked)
            self._cursor = from_json(answer["cursor"], SyncCursor)
            if taken := answer.get("taken"):
                self._tally.received += taken["received"]
                self._tally.erased += taken["erased"]
            if self._watcher:
                left = max(left - len(page.rows), 0)
                self._watcher(len(page.rows), left)
