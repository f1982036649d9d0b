"""Find the conversation that a new one on a branch takes over from, and those that still run beside it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from attrs import evolve, frozen

from ctx_runtime.base.clock import epoch_ms
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import GIVEN, HostProcess, conversation_id
from ctx_runtime.model.convert import from_json
from ctx_runtime.model.turn import Turn
from ctx_runtime.sessions.digest import Digest, Exchange, digest_of, edited_files, read_exchange
from ctx_runtime.sessions.digest_search import names_a_subject
from ctx_runtime.sessions.failures import CommandFailure, last_unresolved
from ctx_runtime.sessions.host_process import is_alive
from ctx_runtime.store.index.digest_turns import BranchVisit, DigestTurns
from ctx_runtime.store.index.reader import Reader

_MOST_CONVERSATIONS = 8
# Through how many conversations a bare "continue" is followed back to what was asked.
_MOST_CONTINUED = 3
# A failure further back than this many commands is no longer where the work stands.
_LAST_COMMANDS = 12
# An editor stays open for weeks, so a conversation in it counts as over once it has been idle for this long.
_IDLE_MS = 60 * 60_000
# With no process to go by, work that is this fresh may be going on.
_FRESH_MS = 5 * 60_000

_Liveness = Literal["running", "unknown", "over"]


@frozen(kw_only=True)
class LastConversation:
    """What it did after the last Snapshot. The digest's subject is an earlier request, if one explains it."""

    digest: Digest
    # The most recently edited first.
    files: tuple[str, ...]
    last_step: Turn
    failure: CommandFailure | None
    unfinished_before: Exchange | None
    may_be_running: bool = False


class _WorkOnBranch(NamedTuple):
    """One conversation's part in the work: its last request and then its first, and its turns in order."""

    exchanges: list[Exchange]
    work: list[Turn]


@frozen
class BranchHistory:
    last: LastConversation | None
    running: Sequence[BranchVisit]


def branch_history(
    store: Reader, caller: Caller, since: str, own_process: HostProcess | None, *, with_own: bool
) -> BranchHistory:
    """Only what happened after `since`. `with_own` lets the caller's own conversation be the last."""
    # Two detached worktrees are on no branch, so not on the same one.
    if caller.branch is None and caller.commit:
        return BranchHistory(None, ())
    visits = DigestTurns(store).visits(caller.branch, since, _MOST_CONVERSATIONS)
    visits = [visit for visit in visits if with_own or visit.session != caller.session]
    states = dict(_liveness(store, caller, visits, own_process))
    stopped = [visit for visit in visits if states[visit] != "running"]
    last = _last_conversation(_work_on_branch(store, stopped, since), since)
    unknown = [visit.session for visit in visits if states[visit] == "unknown"]
    if last and last.digest.session in unknown and not last.digest.is_complete:
        last = evolve(last, may_be_running=epoch_ms(caller.now) - epoch_ms(last.digest.last_at) < _FRESH_MS)
    return BranchHistory(last, [visit for visit in visits if states[visit] == "running"])


def _liveness(
    store: Reader, caller: Caller, visits: Sequence[BranchVisit], own_process: HostProcess | None
) -> Iterator[tuple[BranchVisit, _Liveness]]:
    """One process can hold many conversations. That it lives then speaks only for the newest of them."""
    taken = {own_process or _process_of(store, caller.session or "")}
    for visit in visits:
        is_idle = epoch_ms(caller.now) - epoch_ms(visit.at) > _IDLE_MS
        is_open = not (visit.has_ended or is_idle or visit.session == caller.session)
        process = _process_of(store, visit.session) if is_open else None
        if not is_open or (process and not is_alive(process)):
            yield visit, "over"
        else:
            yield visit, "running" if process and process not in taken else "unknown"
            taken.add(process)


def _process_of(store: Reader, session: str) -> HostProcess | None:
    noted = (given.body.get("process") for given in store.activity(GIVEN, conversation_id(session)))
    return next((from_json(process, HostProcess) for process in noted if process), None)


def _work_on_branch(store: Reader, visits: Sequence[BranchVisit], since: str) -> Iterator[_WorkOnBranch]:
    """A conversation that was asked nothing in particular and did nothing has nothing to hand over."""
    index = DigestTurns(store)
    for visit in visits:
        until = index.next_request_at(visit.session, visit.at)
        first, last = index.outer_requests(visit.session, until)
        asked = [
            found for key in dict.fromkeys((last, first)) if key and (found := read_exchange(store, key))
        ]
        exchanges = asked[:1] + [exchange for exchange in asked[1:] if exchange.at > since]
        work = index.work(visit.session, since, until, _LAST_COMMANDS)
        if work and (_subject_among(exchanges) or any(turn.role == "tool" for turn in work)):
            yield _WorkOnBranch(exchanges, work)


def _last_conversation(parts: Iterator[_WorkOnBranch], since: str) -> LastConversation | None:
    """They come newest first. One that only went on with the work is joined to the one before it."""
    exchanges, work = list[Exchange](), list[Turn]()
    for part in islice(parts, _MOST_CONTINUED):
        exchanges, work = exchanges + part.exchanges, part.work + work
        if _subject_among(exchanges):
            break
    if not exchanges:
        return None
    digest = digest_of(_subject_among(exchanges) or exchanges[0], exchanges[0], work)
    failure = last_unresolved(work, digest.failures, is_complete=digest.is_complete)
    # An agent that saves its work and then reports on it has left nothing that the Snapshot lacks.
    if not (digest.last.at > since or digest.files or digest.commits or failure or not digest.is_complete):
        return None
    # A question asked in passing must not hide the work that was broken off before it.
    before = None if digest.files or digest.commits else next(parts, None)
    is_broken_off = before and before.work[-1].role == "tool"
    unfinished = _subject_among(before.exchanges[::-1]) if before and is_broken_off else None
    return LastConversation(
        digest=digest,
        files=edited_files(work[::-1]),
        last_step=work[-1],
        failure=failure,
        unfinished_before=unfinished,
    )


def _subject_among(exchanges: Sequence[Exchange]) -> Exchange | None:
    """The last of the list that says what the work is about."""
    return next((exchange for exchange in reversed(exchanges) if names_a_subject(exchange.request)), None)
