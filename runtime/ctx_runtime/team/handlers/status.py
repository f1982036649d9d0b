"""Report on the team: the connection, what would be sent or withheld, and what waits to be accepted."""

import os
from collections import Counter
from itertools import islice
from typing import Literal

from attrs import asdict, field, frozen

from ctx_runtime.memory.access import ALL_STATUSES, OPEN_STATUSES, Memories
from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.library import Passage
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import not_negative
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import copy_of, count_live, unreadable_ids
from ctx_runtime.store.index.tracked_files import last_seen
from ctx_runtime.team import incoming, sync_state
from ctx_runtime.team.connection import Team, connection, saved_connection
from ctx_runtime.team.outgoing import Action, differences
from ctx_runtime.team.policy import REASONS, Shared, label
from ctx_runtime.text.strings import cut

_LABEL_CHARS = 500
_PROBLEMS_LISTED = 100


@frozen(kw_only=True)
class ShowTeamStatus(Strict):
    limit: int = field(default=1000, validator=not_negative)


@frozen(kw_only=True)
class TeamRecordEntry:
    id: str
    # A tombstone has only an id.
    kind: str | None = field(default=None, metadata=OPTIONAL)
    text: str | None = field(default=None, metadata=OPTIONAL)
    action: Action | None = field(default=None, metadata=OPTIONAL)
    author: str | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class TeamDescription:
    name: str
    through: Literal["git", "postgresql"]
    enabled: bool
    trusted: bool
    folder: str | None = field(default=None, metadata=OPTIONAL)
    # The folder as an absolute path. It is the main worktree's.
    path: str | None = field(default=None, metadata=OPTIONAL)
    url: str | None = field(default=None, metadata=OPTIONAL)
    project: str | None = field(default=None, metadata=OPTIONAL)
    credential_ref: str | None = field(default=None, metadata=OPTIONAL)
    synced_at: str | None = None


@frozen(kw_only=True)
class TeamSummary:
    team: TeamDescription | None
    # What came from a team and is not accepted yet.
    waiting_count: int
    problems: tuple[str, ...]


@frozen(kw_only=True)
class TeamStatus(TeamSummary):
    # How many records the team holds, passages and removed imports aside.
    shared: int
    # In Git, how many records have no file or an old one, as after a checkout.
    files_behind: int
    outgoing_count: int
    outgoing: tuple[TeamRecordEntry, ...]
    # How many stay here, by the reason.
    withheld: dict[str, int]
    waiting: tuple[TeamRecordEntry, ...]


@operation("team.summary", "read", needs_index=True)
def summary(store: Reader, caller: Caller, request: NoArguments) -> TeamSummary:
    """Report which team is connected, and whether anything needs the user. It reads no record."""
    team = saved_connection(store.project.layout)
    progress = sync_state.progress(store, team)
    return TeamSummary(
        team=_described(store, team, progress.synced_at if progress else None) if team else None,
        waiting_count=incoming.count_waiting(store),
        problems=_problems(store)[:_PROBLEMS_LISTED] if progress else (),
    )


@operation("team.status", "read", needs_index=True)
def status(store: Reader, caller: Caller, request: ShowTeamStatus) -> TeamStatus:
    """Report what the next sync would send, what is withheld and why, and what waits to be accepted."""
    team = saved_connection(store.project.layout)
    progress = sync_state.progress(store, team)
    outgoing, count, withheld = list[TeamRecordEntry](), 0, Counter[str]()
    readable = Memories(store, caller).for_lookup(ALL_STATUSES if by_a_person(caller) else OPEN_STATUSES)
    for change in differences(store, team):
        if change.action and progress and progress.read_only:
            withheld["reader"] += 1
            continue
        if change.withheld and change.withheld != "unaccepted":
            withheld[change.withheld] += 1
        if change.action and (count := count + 1) <= request.limit:
            sent = change.record if change.action == "send" else None
            if isinstance(sent, Memory) and sent not in readable:
                sent = None
            outgoing.append(
                _entry(sent, "send") if sent else TeamRecordEntry(id=change.id, action=change.action)
            )
    held = (record for _, record in incoming.held_records(store) if not isinstance(record, Passage))
    return TeamStatus(
        **asdict(summary(store, caller, NoArguments()), recurse=False),
        shared=count_live(store) if progress else 0,
        files_behind=_files_behind(store) if progress else 0,
        outgoing_count=count,
        outgoing=tuple(outgoing),
        withheld=dict(withheld),
        waiting=tuple(map(_entry, islice(held, request.limit if by_a_person(caller) else 0))),
    )


def _entry(record: Shared, action: Action | None = None) -> TeamRecordEntry:
    author = None if action or not record.from_team else record.from_team.author
    text = cut(label(record), _LABEL_CHARS)
    return TeamRecordEntry(id=record.key, kind=record.KIND, text=text, action=action, author=author)


def _described(store: Reader, team: Team, synced_at: str | None) -> TeamDescription:
    return TeamDescription(
        name=team.name,
        through="postgresql" if team.url else "git",
        enabled=connection(store.project) is not None,
        trusted=team.trusted,
        folder=team.folder,
        path=team.folder and os.path.join(store.root, team.folder),
        url=team.url,
        project=team.project,
        credential_ref=team.credential,
        synced_at=synced_at,
    )


def _files_behind(store: Reader) -> int:
    rows = (row for row in last_seen(store, "team").values() if row.id)
    copies = ((row, copy_of(store, row.id or "")) for row in rows)
    live = ((row, copy) for row, copy in copies if copy and copy.state == "live" and copy.synced)
    return sum(row.stamp is None or copy.revision != copy.synced for row, copy in live)


def _problems(store: Reader) -> tuple[str, ...]:
    broken = (f"{row.name}: {row.fault}" for row in last_seen(store, "team").values() if row.fault)
    unreadable = (f"{key}: {REASONS['unreadable']}" for key in unreadable_ids(store))
    return (*broken, *unreadable)
