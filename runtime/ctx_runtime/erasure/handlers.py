"""Forget records, finish an interrupted erasure, and delete a session.

Erasing cannot be undone. A selection by query, session or date therefore needs the token of a dry run. The
token is a hash of the matched ids, so it is refused if anything else matches by then.
"""

import os
from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.erasure import eraser, requests, selection
from ctx_runtime.erasure.eraser import PendingErasure, Receipt
from ctx_runtime.erasure.features import REGISTERED
from ctx_runtime.erasure.remains import Remains
from ctx_runtime.erasure.selection import Target
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import by_a_person, is_active_rule
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.kinds import SHARED_KINDS, WITHHELD
from ctx_runtime.model.memory import MEMORY_CLASSES, RULE, type_of
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.id_prefixes import RECORD_ID
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.sessions.handlers import NamedSession
from ctx_runtime.store.home import is_user_store
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.store import Store
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.text.dates import ALL_TIME, span_of
from ctx_runtime.text.typed_times import minute_warnings
from ctx_runtime.workspace.git import list_from_git

_LISTED = 200


@frozen(kw_only=True)
class ForgetRecords(Strict):
    ids: tuple[str, ...] = ()
    session: str | None = field(default=None, validator=not_blank)
    since: str | None = None
    until: str | None = None
    query: str | None = field(default=None, validator=not_blank)
    dry_run: bool = False
    # Enough for ids. What is matched needs `confirm`, the token of a dry run that matched the same.
    yes: bool = False
    confirm: str | None = None

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.since, self.until)
        if self.dry_run and self.confirm:
            yield "`confirm` has no effect with `dryRun`"


@frozen(kw_only=True)
class ForgetOne(Strict):
    id: str = field(validator=not_blank)
    # The id again.
    confirm: str = field(metadata=RECORD_ID)


@frozen
class CheckForgotten(Strict):
    ids: tuple[str, ...]


@frozen(kw_only=True)
class Forgotten:
    status: Literal["planned", "purged", "incomplete"]
    count: int
    ids: tuple[str, ...]
    # Only in a dry run.
    matches: tuple[Target, ...] | None = field(default=None, metadata=OPTIONAL)
    confirm_token: str | None = field(default=None, metadata=OPTIONAL)
    # What else would go, which `matches` cannot list.
    warnings: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    receipts: tuple[Receipt, ...] = ()
    # Other records and turns that hold the same text. They were not asked for, and stay.
    also_in: tuple[str, ...] = ()
    beyond_reach: tuple[str, ...] = ()


@operation("forget.records", "maintenance")
def forget(store: Store, caller: Caller, request: ForgetRecords) -> Forgotten:
    """Erase records and turns permanently, by id or by session, dates and words. It cannot be undone."""
    targets = _within_authority(
        store.index, caller, _targets(store, caller, request), named=bool(request.ids)
    )
    ids = tuple(target.id for target in targets)
    token = content_hash([store.layout.root, sorted(ids)])[:12]
    if request.confirm is not None and request.confirm != token and not request.dry_run:
        raise InvalidRequest("that token is not for what matches now; make a new one with --dry-run")
    if request.dry_run or not (request.confirm or request.yes or request.ids):
        listed = tuple(targets[:_LISTED])
        return Forgotten(
            status="planned",
            count=len(ids),
            ids=ids[:_LISTED],
            matches=listed,
            confirm_token=token,
            warnings=_further_losses(store.index, targets),
        )
    if not request.confirm and not (request.yes and request.ids):
        how = (
            "add --yes" if request.ids else "see what matches with --dry-run, and give its token to --confirm"
        )
        losses = "".join(f", and {loss}" for loss in _further_losses(store.index, targets))
        raise InvalidRequest(f"forgetting cannot be undone{losses}; {how}")
    return _finish(store, eraser.begin(store, targets, request.query))


@operation("forget.one", "maintenance")
def forget_one(store: Store, caller: Caller, request: ForgetOne) -> Forgotten:
    """Erase one record permanently, given its id twice."""
    if request.confirm != request.id:
        raise InvalidRequest("confirm must repeat the id, and only when the user has asked for this")
    return forget(store, caller, ForgetRecords(ids=(request.id,), yes=True))


@operation("forget.reconcile", "maintenance")
def reconcile(store: Store, caller: Caller, request: NoArguments) -> Forgotten:
    """Finish an erasure that was interrupted, or that failed in some place."""
    return _finish(store, eraser.accept_requests(store))


@operation("forget.among", "read")
def check_forgotten(store: Reader, caller: Caller, request: CheckForgotten) -> tuple[str, ...]:
    """List which of these ids are forgotten, for a client that caches what it was given."""
    stores = stores_seen_from(store)
    return tuple(key for key in request.ids if any(reader.is_forgotten(key) for reader in stores))


def _within_authority(store: Reader, caller: Caller, targets: list[Target], *, named: bool) -> list[Target]:
    """Drop the targets that only a person may erase, or refuse if they were `named` by id.

    Those are secret Memory, active rules, and a team's candidates and rules. A team's rule may be active for
    a teammate, whom its tombstone would reach.
    """
    if by_a_person(caller):
        return targets
    # An id is as good as a scope's name, but gives no right to read, so another scope's preview is withheld.
    readable, guarded, withheld = Memories(store, caller).for_lookup(), set(), set()
    for memory in filter(None, (store.unfiltered_memory(target.id) for target in targets)):
        is_teams_rule = type_of(memory) == RULE and memory.from_team
        is_hidden = memory not in evolve(readable, scope_id=memory.scope_id)
        if is_hidden or is_active_rule(store, memory) or is_teams_rule:
            guarded.add(memory.key)
        elif memory not in readable:
            withheld.add(memory.key)
    imported = (store.unfiltered(t.id, [t.kind]) for t in targets if t.kind in SHARED_KINDS)
    withheld.update(record.key for record in imported if record.is_held and record.status == "candidate")
    if guarded and named:
        raise InvalidRequest(
            f"{min(guarded)} is secret, an active rule, or a team's rule or candidate; "
            "only the user can run `ctx forget` on it"
        )
    return [evolve(t, preview=WITHHELD) if t.id in withheld else t for t in targets if t.id not in guarded]


def _targets(store: Store, caller: Caller, request: ForgetRecords) -> list[Target]:
    if bool(request.ids) == any((request.session, request.since, request.until, request.query)):
        raise InvalidRequest("give ids, or else any of --session, --since, --until and --query")
    if request.ids:
        return selection.by_ids(store.index, request.ids)
    session = request.session
    if session and not selection.matching(store.index, None, session, ALL_TIME):
        session = Turns(store.index).named(caller, session)
    span = span_of(request.since, request.until, caller.local_now)
    return selection.matching(store.index, request.query, session, span)


def _further_losses(store: Reader, targets: list[Target]) -> tuple[str, ...]:
    losses = []
    if is_user_store(store.root) and any(target.kind in MEMORY_CLASSES for target in targets):
        losses.append("the turns that quote it are erased in all your projects")
    ids = [target.id for target in targets]
    return (*losses, *(loss for copies in REGISTERED for loss in copies.losses(store, ids)))


def _finish(store: Store, begun: PendingErasure | None) -> Forgotten:
    pending = begun or PendingErasure()
    receipts, remains = eraser.finish(store, begun) if begun else ([], Remains())
    if is_user_store(store.index.root):
        # The client has each project's own writer do its part, and replaces these.
        unasked = map(requests.place_of, requests.unfinished_projects())
        receipts += [Receipt(place, "failed", "it has not been asked yet") for place in unasked]
    ids = pending.records + pending.turns
    return Forgotten(
        status="incomplete" if any(receipt.status == "failed" for receipt in receipts) else "purged",
        count=len(ids),
        ids=ids[:_LISTED],
        receipts=tuple(receipts),
        also_in=remains.holders,
        beyond_reach=(*remains.beyond_reach, *_beyond_reach(store)) if begun else (),
    )


def _beyond_reach(store: Store) -> tuple[str, ...]:
    places = [
        "exports and copies that you made",
        "agent hosts' own transcripts",
        "any Git commit that holds it",
    ]
    if is_user_store(store.index.root):
        places.append("turns that say it in other words; `ctx forget --query` finds them in each project")
    places += (place for copies in REGISTERED for place in copies.beyond_reach(store.index))
    tracked = list_from_git(store.layout.root, "ls-files", "--", ".context/*.json") or []
    places += [f"the Git history of {path}" for path in tracked if path.count("/") == 1]
    if os.path.isdir(store.layout.path("v2")):
        places.append(".context/v2/, which is the TypeScript tool's")
    return tuple(places)


@frozen
class Deleted:
    status: Literal["deleted"]
    session: str
    turns: int


@operation("session.delete", "maintenance")
def delete_session(store: Store, caller: Caller, request: NamedSession) -> Deleted:
    """Erase a conversation's turns from every place that ctx keeps. Importing does not bring them back."""
    # Tombstones take a session out of the index, and a second try must still know it.
    is_begun = (earlier := eraser.read_pending(store.layout)) and request.id in earlier.sessions
    session = request.id if is_begun else Turns(store.index).named(caller, request.id)
    count = len(Turns(store.index).ids(session))
    pending = eraser.begin_session(store, session)
    for receipt in eraser.finish(store, pending)[0]:
        if receipt.cause:
            raise Unavailable(
                f"some of {session} is still in the {receipt.place} ({receipt.cause}); run this again"
            )
    return Deleted("deleted", session, count or len(pending.turns))
