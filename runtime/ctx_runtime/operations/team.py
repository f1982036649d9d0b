"""What a team is given and has given: the account of it, handing a task over, and accepting what waits."""

import os
from collections import Counter
from itertools import islice
from typing import Literal

from attrs import asdict, field, frozen

from ctx_runtime.errors import InvalidRequest, NotFound
from ctx_runtime.library.catalogue import id_for
from ctx_runtime.markdown.folder import last_seen
from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.memory.changes import transition
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.library import Document, DocumentSource, Handoff, Passage
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.text import cut
from ctx_runtime.operations.checkpoint import saving_of_deferred
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.batch import Batch
from ctx_runtime.store.reader import Reader
from ctx_runtime.store.store import Store
from ctx_runtime.team import handoff, incoming, ledger
from ctx_runtime.team.connection import Team, connection, require_connection, saved_connection
from ctx_runtime.team.outgoing import Action, differences
from ctx_runtime.team.sharing import REASONS, Shared, find_shared, label, why_unsafe, why_withheld

_LABEL_CHARS = 500
_PROBLEMS_LISTED = 100
_ACCEPTED_AT_ONCE = 250


@frozen(kw_only=True)
class AskStatus(Strict):
    limit: int = field(default=1000, validator=not_negative)


@frozen(kw_only=True)
class Listed:
    id: str
    # A tombstone has only an id.
    kind: str | None = field(default=None, metadata=OPTIONAL)
    text: str | None = field(default=None, metadata=OPTIONAL)
    action: Action | None = field(default=None, metadata=OPTIONAL)
    author: str | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class Described:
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
class Summary:
    team: Described | None
    # What came from a team and is not accepted yet.
    waiting_count: int
    problems: tuple[str, ...]


@frozen(kw_only=True)
class TeamStatus(Summary):
    # How many records the team holds, passages and removed imports aside.
    shared: int
    # In Git, how many records have no file or an old one, as after a checkout.
    files_behind: int
    outgoing_count: int
    outgoing: tuple[Listed, ...]
    # How many stay here, by the reason.
    withheld: dict[str, int]
    waiting: tuple[Listed, ...]


@frozen
class Share(Strict):
    id: str = field(validator=not_blank)


@frozen
class HandedOver:
    handoff_id: str
    context_id: str
    status: Literal["shared", "unchanged"]
    snapshots: int
    notes: int


@frozen(kw_only=True)
class Accept(Strict):
    ids: tuple[str, ...] = ()
    # With no ids: what the trusted team has given, from this place on.
    after: int = 0


@frozen
class Accepted:
    accepted: int
    # Where to go on, if there is more.
    after: int | None = field(default=None, metadata=OPTIONAL)


@operation("team.summary", "read", needs_index=True)
def summary(store: Reader, caller: Caller, request: NoArguments) -> Summary:
    """Say which team is connected, and whether anything needs the user. It reads no record."""
    team = saved_connection(store.project.layout)
    progress = ledger.progress(store, team)
    return Summary(
        team=_described(store, team, progress.synced_at if progress else None) if team else None,
        waiting_count=incoming.count_waiting(store),
        problems=_problems(store)[:_PROBLEMS_LISTED] if progress else (),
    )


@operation("team.status", "read", needs_index=True)
def status(store: Reader, caller: Caller, request: AskStatus) -> TeamStatus:
    """Say what the next sync would send, what stays here and why, and what waits to be accepted."""
    team = saved_connection(store.project.layout)
    progress = ledger.progress(store, team)
    outgoing, count, withheld = list[Listed](), 0, Counter[str]()
    for change in differences(store, team):
        if change.action and progress and progress.read_only:
            withheld["reader"] += 1
            continue
        if change.withheld and change.withheld != "unaccepted":
            withheld[change.withheld] += 1
        if change.action and (count := count + 1) <= request.limit:
            sent = change.record if change.action == "send" else None
            outgoing.append(_listed(sent, "send") if sent else Listed(id=change.id, action=change.action))
    held = (record for _, record in incoming.held_records(store) if not isinstance(record, Passage))
    return TeamStatus(
        **asdict(summary(store, caller, NoArguments()), recurse=False),
        shared=ledger.count_live(store) if progress else 0,
        files_behind=_files_behind(store) if progress else 0,
        outgoing_count=count,
        outgoing=tuple(outgoing),
        withheld=dict(withheld),
        waiting=tuple(map(_listed, islice(held, request.limit if by_a_person(caller) else 0))),
    )


@operation("team.share", "upkeep")
def share(store: Store, caller: Caller, request: Share) -> HandedOver:
    """Hand a task to the team as it now stands: its Snapshots and its open Notes."""
    _require_a_person(caller, "share")
    index, team = store.index, require_connection(store.project)
    with store.batch() as batch:
        if (context := index.find(Context, request.id.strip())) is None:
            raise _no_task(index, team, request.id.strip())
        batch.add(saving_of_deferred(index, caller, context))
        packed = handoff.packed(index, index.require(Context, context.id), caller.now)
        if reason := why_unsafe(index, packed):
            raise InvalidRequest(
                f"{context.id} stays here, since {REASONS[reason]}, in a Snapshot or a Note; "
                "save the task anew without that"
            )
        if is_new := packed != index.find(Handoff, packed.key):
            batch.add([stored("shared", packed)])
    sizes = len(packed.snapshots), len(packed.notes)
    return HandedOver(packed.key, context.id, "shared" if is_new else "unchanged", *sizes)


@operation("team.accept", "upkeep")
def accept(store: Store, caller: Caller, request: Accept) -> Accepted:
    """Put what a team gave in force. A source brings its documents, and a document its passages."""
    _require_a_person(caller, "accept")
    with store.batch() as batch:
        if request.ids:
            named = [record for key in request.ids for record in _with_its_parts(store.index, key.strip())]
            held = {record.key: record for record in named if record.is_held and record.status == "candidate"}
            for record in held.values():
                _accept(store.index, batch, caller, record)
            return Accepted(len(held))
        if not (team := require_connection(store.project)).trusted:
            raise InvalidRequest("name what to accept, or run `ctx team trust`; `ctx team status` lists it")
        page = list(islice(incoming.held_records(store.index, request.after), _ACCEPTED_AT_ONCE))
        given = [r for _, r in page if r.from_team and r.from_team.team == team.name]
        accepted = [record for record in given if not incoming.needs_a_look(record)]
        for record in accepted:
            _put_in_force(store.index, batch, record)
        return Accepted(len(accepted), page[-1][0] if len(page) == _ACCEPTED_AT_ONCE else None)


def _accept(store: Reader, batch: Batch, caller: Caller, record: Shared) -> None:
    if isinstance(record, Memory):
        batch.add(transition(store, caller, record, "verify").events)
    else:
        _put_in_force(store, batch, record)


def _put_in_force(store: Reader, batch: Batch, record: Shared) -> None:
    batch.add([stored("accepted", record.accepted())])
    if isinstance(record, Handoff):
        try:
            handoff.unpack(store, batch, record)
        except ValueError as fault:
            raise InvalidRequest(f"{record.key} is broken ({fault}); `ctx forget` erases it") from None


def _with_its_parts(store: Reader, record_id: str) -> list[Shared]:
    record = find_shared(store, record_id) or store.find(Handoff, id_for(store, "handoff", record_id))
    if record is None:
        raise NotFound(f"there is no record {record_id[:80]!r} from a team; `ctx team status` lists them")
    documents = [record] if isinstance(record, Document) else []
    if isinstance(record, DocumentSource):
        documents = list(store.records(Document, owner=record.key))
    sources = filter(None, (store.find(DocumentSource, document.source_id) for document in documents))
    passages = (p for document in documents for p in store.records(Passage, owner=document.key))
    return [record, *sources, *documents, *passages]


def _require_a_person(caller: Caller, verb: str) -> None:
    if not by_a_person(caller):
        raise InvalidRequest(f"only the user can do this, with `ctx team {verb}`")


def _no_task(store: Reader, team: Team, record_id: str) -> Exception:
    if (record := find_shared(store, record_id)) is None:
        return NotFound(f"there is no Context {record_id[:80]!r}; `ctx context list` lists them")
    has_copy = bool(ledger.progress(store, team) and ledger.copy_of(store, record_id))
    reason = why_withheld(store, team, record, has_copy=has_copy)
    verdict = f"stays here, since {REASONS[reason]}" if reason else "is shared without asking"
    return InvalidRequest(f"{record_id} {verdict}; `ctx team share` takes a Context")


def _listed(record: Shared, action: Action | None = None) -> Listed:
    author = None if action or not record.from_team else record.from_team.author
    text = cut(label(record), _LABEL_CHARS)
    return Listed(id=record.key, kind=record.KIND, text=text, action=action, author=author)


def _described(store: Reader, team: Team, synced_at: str | None) -> Described:
    return Described(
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
    rows = (row for row in last_seen(store.db, "team_files").values() if row.id)
    copies = ((row, ledger.copy_of(store, row.id or "")) for row in rows)
    live = ((row, copy) for row, copy in copies if copy and copy.state == "live" and copy.level)
    return sum(row.stamp is None or copy.revision != copy.level for row, copy in live)


def _problems(store: Reader) -> tuple[str, ...]:
    broken = (f"{row.name}: {row.fault}" for row in last_seen(store.db, "team_files").values() if row.fault)
    unreadable = (f"{key}: {REASONS['unreadable']}" for key in ledger.unreadable_ids(store))
    return (*broken, *unreadable)
