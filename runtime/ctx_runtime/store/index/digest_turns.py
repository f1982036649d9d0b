"""The turns from which digests are made. However long a conversation is, only so many are loaded."""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from ctx_runtime.model.convert import from_json
from ctx_runtime.model.turn import Turn
from ctx_runtime.store.index.digest_tables import AFTER_ANY_TIME, FIRST_KEY, answer_seq
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.tool_names import is_editing_tool, is_shell_tool

_MOST_STEPS = 200
_MOST_FILES, _MOST_COMMITS = 100, 20
_NEWEST = "ORDER BY at DESC, seq DESC LIMIT"
_LISTED = "IN (SELECT value FROM json_each(?))"


def _field(name: str) -> str:
    return f"json_extract(rest, '$.{name}')"


class BranchVisit(NamedTuple):
    """A conversation, and the time of its last turn on a branch."""

    session: str
    host: str | None
    at: str
    # Its host has reported its end.
    has_ended: bool


class DigestTurns:
    def __init__(self, store: Reader) -> None:
        self._store = store

    def visits(self, branch: str | None, since: str, limit: int) -> list[BranchVisit]:
        """The latest first, and only after `since`. Without a branch, as outside Git, every turn counts."""
        on_branch = f"{_field('branch')} = :branch" if branch else "TRUE"
        query = (
            "SELECT session, host, at, ended FROM turns CROSS JOIN sessions ON sessions.id = session "
            f"WHERE {on_branch} AND at > :since AND session NOT IN (SELECT value FROM json_each(:found)) "
            f"AND at <= :until {_NEWEST} 1"
        )
        found: list[BranchVisit] = []
        while len(found) < limit:
            until, sessions = found[-1].at if found else AFTER_ANY_TIME, [visit.session for visit in found]
            values = {"branch": branch, "since": since, "until": until, "found": json.dumps(sessions)}
            if (row := self._store.db.execute(query, values).fetchone()) is None:
                break
            found.append(BranchVisit(*row))
        return found

    def next_request_at(self, session: str, after: str) -> str:
        query = "SELECT min(at) FROM requests WHERE session = ? AND at > ?"
        return self._store.scalar(query, session, after) or AFTER_ANY_TIME

    def outer_requests(self, session: str, until: str = AFTER_ANY_TIME) -> tuple[str | None, str | None]:
        """The turn ids of the first and the last."""
        query = (
            "SELECT id FROM turns WHERE seq = (SELECT seq FROM requests WHERE session = ? AND at < ? {} 1)"
        )
        first, last = (
            self._store.column(query.format(order), session, until)
            for order in ("ORDER BY at, seq LIMIT", _NEWEST)
        )
        return (first[0], last[0]) if first else (None, None)

    def exchange(self, request_id: str) -> tuple[Turn, Turn | None] | None:
        """A request and its answer. None if that turn is no request."""
        query = "SELECT requests.* FROM turns CROSS JOIN requests USING (seq) WHERE id = ?"
        if (row := self._store.row(query, request_id)) is None:
            return None
        seq, session, at, _ = row
        request, *answer = self._turns(
            "seq IN (?, ?) ORDER BY at, seq", seq, answer_seq(self._store.db, session, at, seq)
        )
        return request, answer[0] if answer else None

    def keys(self, session: str | None, since: str, until: str) -> set[int]:
        """The corpus keys of the requests that were made in this time, in one session or in any."""
        query = "SELECT seq FROM requests WHERE (?1 IS NULL OR session = ?1) AND at BETWEEN ?2 AND ?3"
        return {FIRST_KEY + seq for seq in self._store.column(query, session, since, until)}

    def work(
        self, session: str, since: str = "", until: str = AFTER_ANY_TIME, steps: int = _MOST_STEPS
    ) -> list[Turn]:
        """Oldest first: the latest steps and commits, each file's last edit, the task list, the last turn."""
        tools = self._tools(session)
        shells, editors = _named(tools, is_shell_tool), _named(tools, is_editing_tool)
        conditions: tuple[tuple[str, list[str], int], ...] = (
            (f"tool {_LISTED}", [editors], steps),
            (f"tool {_LISTED}", [shells], steps),
            (f"tool {_LISTED} AND {_field('call')} LIKE '%git %commit%'", [shells], _MOST_COMMITS),
            (f"tool IS NOT NULL AND {_field('openTasks')} IS NOT NULL", [], 1),
            (f"{_field('branch')} IS NOT NULL", [], 1),
            ("role != 'system'", [], 1),
        )
        within, span = "FROM turns WHERE session = ? AND at > ? AND at < ? AND", (session, since, until)
        seqs = self._store.column(
            f"SELECT max(seq) {within} tool {_LISTED} AND coalesce({_field('outcome')}, 'ok') = 'ok' "
            f"GROUP BY {_field('paths')} ORDER BY 1 DESC LIMIT ?",
            *(*span, editors, _MOST_FILES),
        )
        for condition, values, limit in conditions:
            seqs += self._store.column(f"SELECT seq {within} {condition} {_NEWEST} ?", *span, *values, limit)
        return self._turns(f"seq {_LISTED} ORDER BY at, seq", json.dumps(seqs))

    def steps_from(self, turn: Turn, limit: int) -> list[Turn]:
        """The turn itself, and the edits and commands that follow it."""
        tools = _named(self._tools(turn.session), lambda tool: is_shell_tool(tool) or is_editing_tool(tool))
        return self._turns(
            f"session = ? AND (at, seq) >= (SELECT at, seq FROM turns WHERE id = ?) AND tool {_LISTED} "
            "ORDER BY at, seq LIMIT ?",
            *(turn.session, turn.turn_id, tools, limit),
        )

    def tool_calls_among(self, turn_ids: Collection[str]) -> list[Turn]:
        """Newest first."""
        return self._turns(f"id {_LISTED} AND tool IS NOT NULL {_NEWEST} -1", json.dumps(list(turn_ids)))

    def _tools(self, session: str) -> list[str]:
        return self._store.column(
            "SELECT DISTINCT tool FROM turns WHERE session = ? AND tool IS NOT NULL", session
        )

    def _turns(self, condition: str, *values: object) -> list[Turn]:
        return list(map(_load, self._store.column(f"SELECT body FROM turns WHERE {condition}", *values)))


def _named(tools: list[str], is_wanted: Callable[[str], bool]) -> str:
    return json.dumps(list(filter(is_wanted, tools)))


def _load(body: bytes) -> Turn:
    return from_json(json.loads(body), Turn)
