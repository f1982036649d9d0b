"""Share a task with the team, and accept the records that the team has sent."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.library.catalogue import id_for
from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.memory.transitions import transition
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.kinds import HANDOFF
from ctx_runtime.model.library import Document, DocumentSource, Handoff, Passage
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.team_copies import copy_of
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.store import Store
from ctx_runtime.tasks.handlers.checkpoint import save_deferred
from ctx_runtime.team import handoff, incoming, sync_state
from ctx_runtime.team.connection import Team, require_connection
from ctx_runtime.team.policy import REASONS, Shared, find_shared, why_unsafe, why_withheld

_ACCEPTED_AT_ONCE = 250


@frozen
class Share(Strict):
    id: str = field(validator=not_blank)


@frozen
class ShareResult:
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


@operation("team.share", "maintenance")
def share(store: Store, caller: Caller, request: Share) -> ShareResult:
    """Share a task with the team: its Snapshots and its open Notes."""
    _require_a_person(caller, "share")
    team, context_id = require_connection(store.project), request.id.strip()
    with store.transaction() as index:
        if (context := index.find(Context, context_id)) is None:
            raise _no_task(index, team, context_id)
        before = index.find(Handoff, handoff_id := id_for(index, HANDOFF.prefix, context_id))
    store.write(_sharing_events(store, caller, context))
    shared = store.index.require(Handoff, handoff_id)
    status: Literal["shared", "unchanged"] = "unchanged" if shared == before else "shared"
    return ShareResult(shared.key, context_id, status, len(shared.snapshots), len(shared.notes))


@operation("team.accept", "maintenance")
def accept(store: Store, caller: Caller, request: Accept) -> Accepted:
    """Accept records from the team. A source includes its documents, and a document its passages."""
    _require_a_person(caller, "accept")
    if not request.ids:
        return _accept_page(store, request.after)
    with store.transaction() as index:
        named = [record for key in request.ids for record in _with_its_parts(index, key.strip())]
    held = {r.key: r for r in named if r.is_held and r.status == "candidate"}
    store.write(event for record in held.values() for event in _accept_named(store.index, caller, record))
    return Accepted(len(held))


def _activate(index: Index, record: Shared) -> Iterator[Event]:
    yield stored("accepted", record.accepted())
    if isinstance(record, Handoff):
        try:
            yield from handoff.unpack(index, record)
        except ValueError as fault:
            raise InvalidRequest(f"{record.key} is broken ({fault}); `ctx forget` erases it") from None


def _with_its_parts(store: Reader, record_id: str) -> list[Shared]:
    record = find_shared(store, record_id) or store.find(Handoff, id_for(store, HANDOFF.prefix, record_id))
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
    has_copy = bool(sync_state.progress(store, team) and copy_of(store, record_id))
    reason = why_withheld(store, team, record, has_copy=has_copy)
    verdict = f"stays here, since {REASONS[reason]}" if reason else "is shared without asking"
    return InvalidRequest(f"{record_id} {verdict}; `ctx team share` takes a Context")


def _sharing_events(store: Store, caller: Caller, context: Context) -> Iterator[Event]:
    """Save a deferred checkpoint, then pack the task. It is one write, so a refusal undoes both."""
    yield from save_deferred(index := store.index, caller, context)
    packed = handoff.packed(index, index.require(Context, context.id), caller.now)
    if reason := why_unsafe(index, packed):
        raise InvalidRequest(
            f"{context.id} stays here, since {REASONS[reason]}, in a Snapshot or a Note; "
            "save a new task without that"
        )
    if packed != index.find(Handoff, packed.key):
        yield stored("shared", packed)


def _accept_named(index: Index, caller: Caller, record: Shared) -> Iterable[Event]:
    if isinstance(record, Memory):
        return transition(index, caller, record, "verify").events
    return _activate(index, record)


def _accept_page(store: Store, after: int) -> Accepted:
    """Accept the next page of what a trusted team has sent, except what a person must review."""
    if not (team := require_connection(store.project)).trusted:
        raise InvalidRequest("name what to accept, or run `ctx team trust`; `ctx team status` lists it")
    with store.transaction() as index:
        page = list(islice(incoming.held_records(index, after), _ACCEPTED_AT_ONCE))
    held = [
        r for _, r in page if r.from_team and r.from_team.team == team.name and not incoming.needs_review(r)
    ]
    store.write(event for record in held for event in _activate(store.index, record))
    return Accepted(len(held), page[-1][0] if len(page) == _ACCEPTED_AT_ONCE else None)
