"""Take back a verdict, by writing again what the record was before it.

A verdict does more than change a status: it renews or drops anchors, ends a dispute or a conflict, approves a
rule and retires what the record supersedes. No step of the lifecycle can work those out backwards, so the
earlier revision is read from the journal. It is written as a new revision, so the history keeps the verdict,
and other copies of the store take the undo as an ordinary edit.
"""

from itertools import islice
from typing import TypeVar, cast

from attrs import evolve

from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import Shareable
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.revisions import revisions_of

R = TypeVar("R", bound=Memory | Note)

_VERDICTS = ("verified", "reviewed", "rejected", "deprecated", "obsolete", "archived", "resolved")


def without_verdict(store: Reader, caller: Caller, record: R) -> tuple[R, list[Event]] | None:
    """The record as it was, and the events that make it so. None unless its last change was a verdict."""
    if (before := _before(store, caller, record, _VERDICTS)) is None:
        return None
    events = []
    if not isinstance(record, Note) and (before.status, record.status) == ("candidate", "verified"):
        for old in filter(None, map(store.unfiltered_memory, record.supersedes)):
            if old.superseded_by == record.key and (back := _before(store, caller, old, ("superseded",))):
                events.append(stored("restored", back))
    return before, [*events, stored("restored", before)]


def reopened(store: Reader, caller: Caller, rejected: Memory) -> Memory:
    """The record as a candidate again, even if it came here rejected and so has no earlier revision."""
    return (
        _before(store, caller, rejected, ("rejected",))
        or lifecycle.after(rejected, "reopen", caller.now).sealed()
    )


def _before(store: Reader, caller: Caller, record: R, actions: tuple[str, ...]) -> R | None:
    last_two = list(islice(revisions_of(store, record), 2))
    if (
        len(last_two) < 2
        or last_two[0].action not in actions
        or last_two[0].record.revision != record.revision
    ):
        return None
    before = last_two[1].record
    # A verdict on a team's held record was never sent, so a new revision would reach the team as an edit.
    if isinstance(before, Shareable) and before.is_held:
        return last_two[1].record
    lineage = {name: getattr(record, name) for name in ("revision", "parent_revision", "earlier_revisions")}
    return cast(R, evolve(before, updated_at=caller.now, **lineage).sealed())
