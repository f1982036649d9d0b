"""Apply a change of status together with its side effects.

`model.lifecycle` says which changes are legal. This module adds what needs the store or the worktree:
verifying a record anchors it to the code, approves it if it is a rule, and retires the records that it
supersedes.
"""

from typing import Literal

from attrs import evolve, frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.memory.approval import approved, by_a_person, is_active_rule
from ctx_runtime.memory.staleness import Staleness
from ctx_runtime.memory.undo import reopened
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.memory import RULE, Memory, type_of
from ctx_runtime.model.scope import is_within
from ctx_runtime.store.believed_time import believed_time
from ctx_runtime.store.index.reader import Reader


@frozen
class Transitioned:
    """The sealed record after a transition. There are no events if nothing changed."""

    memory: Memory
    events: tuple[Event, ...] = ()


def transition(
    store: Reader, caller: Caller, memory: Memory, step: lifecycle.Transition, reason: str | None = None
) -> Transitioned:
    """Apply one step. Repeating it changes nothing, but a person's `verify` approves an unapproved rule."""
    if step == "restore" and memory.status == "rejected":
        candidate = reopened(store, caller, memory)
        return Transitioned(candidate, (stored("restored", candidate, **for_history(reason)),))
    changed = lifecycle.after(memory, step, caller.now, reason)
    if changed.status != "verified":
        require_replaceable(store, caller, memory, (memory.scope, memory.scope_id))
        return Transitioned(memory) if changed is memory else _recorded(_closed(changed))
    if memory.is_held and memory.status == "candidate" and not memory.conflicts_with:
        accepted = memory.accepted()
        return _recorded(approved(store, accepted) if type_of(memory) == RULE else accepted, reason)
    if changed is memory and (type_of(memory) != RULE or is_active_rule(store, memory)):
        return Transitioned(memory)
    changed = changed if step == "restore" else evolve(changed, dispute=None)
    done = _recorded(activated(store, caller, evolve(changed, updated_at=caller.now)), reason)
    return Transitioned(done.memory, (*superseding(store, caller, done.memory), *done.events))


def activated(store: Reader, caller: Caller, memory: Memory, anchors: MemoryAnchors | None = None) -> Memory:
    """Add to a newly verified record its anchors and, if it is a rule, its approval.

    One that is restored, or said again, keeps the anchors that it has: that is no review.
    """
    if memory.conflicts_with or not memory.anchored_paths:
        memory = (anchors or MemoryAnchors(store, caller)).renewed(memory)
    memory = evolve(memory, conflicts_with=None)
    memory = memory.accepted() if memory.is_held else memory
    if type_of(memory) != RULE:
        return memory
    if not by_a_person(caller):
        raise InvalidRequest(
            f"{memory.key} is a rule, which only the user can approve: `ctx knowledge verify {memory.key}`"
        )
    return approved(store, memory)


def confirmed(store: Reader, caller: Caller, memory: Memory, reason: str | None = None) -> Transitioned:
    """Say that a verified record holds as the code is now, and without any premise that was retired."""
    if not memory.applies.covers_branch(caller.branch):
        branches = ", ".join(memory.applies.branches)
        raise InvalidRequest(f"{memory.key} holds only on {branches}; approve it there, beside its evidence")
    retired = Staleness(store, caller).retired_premises(memory)
    renewed = MemoryAnchors(store, caller).renewed(memory)
    if _ties(renewed) == _ties(memory) and not retired and not memory.dispute:
        return Transitioned(memory)
    reviewed = renewed.revised(dispute=None, outlived=(*memory.outlived, *retired), updated_at=caller.now)
    return Transitioned(reviewed, (stored("reviewed", reviewed, **for_history(reason)),))


def _ties(memory: Memory) -> list[object]:
    return [
        *(evolve(f, commit=None) for f in memory.fingerprints),
        *(evolve(a, commit=None) for a in memory.anchors),
    ]


def superseding(store: Reader, caller: Caller, successor: Memory) -> list[Event]:
    """Retire whichever of the records that a verified one supersedes are still open."""
    events = []
    for old in filter(None, map(store.unfiltered_memory, successor.supersedes)):
        if lifecycle.is_open(old) and old.key != successor.key:
            require_replaceable(store, caller, old, (successor.scope, successor.scope_id))
            events += replaced(old, successor, "supersede", caller.now)
    return events


def replaced(old: Memory, successor: Memory, step: Literal["supersede", "merge"], now: str) -> list[Event]:
    how = "Merged into" if step == "merge" else "Superseded by"
    retired = _closed(lifecycle.after(old, step, now, f"{how} {successor.key}"))
    return list(_recorded(evolve(retired, superseded_by=successor.key)).events)


def require_replaceable(store: Reader, caller: Caller, old: Memory, scope: tuple[str, str | None]) -> None:
    require_within(old, scope)
    if not by_a_person(caller) and is_active_rule(store, old):
        raise InvalidRequest(f"{old.key} is an active rule, which only the user can change or retire")


def require_within(origin: Memory, scope: tuple[str, str | None]) -> None:
    if not is_within(scope, origin):
        raise InvalidRequest(
            f"{origin.key} belongs to the {origin.scope} {origin.scope_id!r}, and what is made from it must "
            "too; a scope is never widened"
        )


def expiries(store: Reader, now: str) -> list[Event]:
    """Record expired Memory as such, for its history and for the v1 files. Reads do not depend on this."""
    due = filter(None, map(store.unfiltered_memory, store.expired(believed_time(store, now))))
    return [event for memory in due for event in _recorded(_closed(lifecycle.as_of(memory, now))).events]


def _closed(memory: Memory) -> Memory:
    """An archived record can come back, and must then be flagged as it was."""
    if memory.retired_as == "archived":
        return memory
    return evolve(memory, fingerprints=(), anchors=(), conflicts_with=None, dispute=None)


def for_history(reason: str | None) -> dict[str, str]:
    """The key under which an event keeps why it happened, if the caller said."""
    return {"reason": reason.strip()} if reason and reason.strip() else {}


def _recorded(memory: Memory, reason: str | None = None) -> Transitioned:
    memory = memory.sealed()
    return Transitioned(memory, (stored(lifecycle.state_of(memory), memory, **for_history(reason)),))
