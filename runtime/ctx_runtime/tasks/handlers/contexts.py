"""Managing several tasks: list the Contexts, look at one, switch to it, finish it, compare its Snapshots."""

from collections.abc import Iterator
from typing import Any

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Note, Snapshot, State
from ctx_runtime.model.convert import OPTIONAL, Json, Strict, to_json
from ctx_runtime.model.events import stored
from ctx_runtime.model.evidence import Drift
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.id_prefixes import RECORD_ID, whole_id
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.tasks.briefs import SnapshotBrief
from ctx_runtime.tasks.current import (
    branch_focus,
    conversation_focus,
    current_context,
    focus_on,
    is_idle,
    own_current,
)
from ctx_runtime.tasks.task import drift_since
from ctx_runtime.workspace.branches import Ending, ending_of, trunk_commits

_FINISHED = ("archived", "deleted")


@frozen(kw_only=True)
class ListContexts(Strict):
    all: bool = False


@frozen
class Contexts:
    current_id: str | None
    contexts: tuple[Context, ...]
    # By id, those whose branch is `merged` or `deleted`.
    ended: dict[str, Ending] | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class WhichContext(Strict):
    """An id or a title; the caller's current Context if omitted."""

    context: str | None = field(default=None, validator=not_blank)


@frozen(kw_only=True)
class UseContext(Strict):
    context: str = field(validator=not_blank)


@frozen
class ContextShown:
    context: Context
    state: State
    drift: Drift
    notes: tuple[Note, ...]
    snapshots: tuple[SnapshotBrief, ...]


@frozen(kw_only=True)
class DiffSnapshots(WhichContext):
    from_snapshot_id: str | None = field(default=None, metadata=RECORD_ID)
    to_snapshot_id: str | None = field(default=None, metadata=RECORD_ID)

    def warnings(self) -> Iterator[str]:
        if self.context and self.to_snapshot_id:
            yield "`context` has no effect with `toSnapshotId`"


@frozen
class FieldChange:
    name: str = field(metadata={"key": "field"})
    before: str | tuple[str, ...] | None
    after: str | tuple[str, ...] | None
    # Only for a list. Both are empty if it was merely reordered.
    added: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)
    removed: tuple[str, ...] | None = field(default=None, metadata=OPTIONAL)


@frozen
class Difference:
    from_: SnapshotBrief | None
    to: SnapshotBrief
    changes: tuple[FieldChange, ...]


@operation("context.list", "read")
def list_contexts(store: Reader, caller: Caller, request: ListContexts) -> Contexts:
    """List the tasks, newest first. With `all`, include the finished ones."""
    current = own_current(store, caller)
    every = store.records(Context, newest_first=True)
    contexts = tuple(context for context in every if request.all or context.status not in _FINISHED)
    ended = {
        context.id: ending
        for context in contexts
        if context.status not in _FINISHED and (ending := ending_of(caller.worktree, context))
    }
    return Contexts(current.context.id if current else None, contexts, ended or None)


@operation("context.show", "read")
def show_context(store: Reader, caller: Caller, request: WhichContext) -> ContextShown:
    """Show one task: its State, its drift, its open Notes and its Snapshots, newest first."""
    context = _named(store, caller, request.context)
    chain = list(store.chain(context.current_snapshot_id))
    state = store.state(context.current_snapshot_id)
    return ContextShown(
        context,
        state,
        drift_since(caller, context, chain[0] if chain else None, state),
        tuple(store.records(Note, status="open", owner=context.id, newest_first=True)),
        tuple(map(SnapshotBrief.of, chain)),
    )


@operation("context.use", "write")
def use_context(store: Reader, caller: Caller, request: UseContext) -> HandlerResult[Context]:
    """Make a task the current one, for this conversation and this branch. A finished one is reopened."""
    context = _named(store, caller, request.context)
    events = [
        *focus_on(store, caller, context.id, conversation_focus(caller)),
        *focus_on(store, caller, context.id, branch_focus(store, caller)),
    ]
    changes: dict[str, Any] = {} if context.status == "active" else {"status": "active"}
    if is_idle(store, caller, context):
        changes["last_used_at"] = caller.now
    if ending_of(caller.worktree, context):
        # It goes on from here, until this branch ends in its turn.
        changes |= {"branch": caller.branch, "trunk_commits": trunk_commits(caller.worktree, caller.branch)}
    if changes:
        context = context.revised(**changes)
        events.append(stored("reopened", context))
    return HandlerResult(context, events)


@operation("context.done", "write")
def finish_context(store: Reader, caller: Caller, request: WhichContext) -> HandlerResult[Context]:
    """Archive a task, so that it is no longer handed to agents. Nothing of it is lost."""
    context = _named(store, caller, request.context, own_only=True)
    if context.status in _FINISHED:
        return HandlerResult(context)
    # `updatedAt` stays: it is when the task was last saved, which orders tasks and spaces checkpoints.
    context = context.revised(status="archived")
    return HandlerResult(context, [stored("archived", context)])


@operation("context.diff", "read")
def diff_snapshots(store: Reader, caller: Caller, request: DiffSnapshots) -> Difference:
    """Compare two Snapshots: by default the latest one and the one before it."""
    start = store.require(Snapshot, request.from_snapshot_id) if request.from_snapshot_id else None
    end_id = request.to_snapshot_id
    if not end_id:
        context = _named(store, caller, request.context or (start.context_id if start else None))
        if (end_id := context.current_snapshot_id) is None:
            raise NotFound(f"{context.id} has no Snapshot yet; save one with `ctx checkpoint`")
    end = store.require(Snapshot, end_id)
    start = start or store.find(Snapshot, end.parent_snapshot_id or "")
    before, after = store.state(start.snapshot_id if start else None), store.state(end_id)
    changes = tuple(_change(name, to_json(before), value) for name, value in before.patch_to(after).items())
    return Difference(SnapshotBrief.of(start) if start else None, SnapshotBrief.of(end), changes)


def _change(name: str, state: Json, after: str | list[str] | None) -> FieldChange:
    before = state[name]
    if not isinstance(after, list):
        return FieldChange(name, before, after)
    added = tuple(item for item in after if item not in before)
    removed = tuple(item for item in before if item not in after)
    return FieldChange(name, tuple(before), tuple(after), added, removed)


def _named(store: Reader, caller: Caller, name: str | None, own_only: bool = False) -> Context:
    if name is None:
        current = current_context(store, caller)
        if current is None or (own_only and not current.is_own):
            raise NotFound("there is no current Context here; name one from `ctx context list`")
        return current.context
    if context := store.find(Context, name):
        return context
    titled = [c for c in store.records(Context) if c.title.strip().casefold() == name.strip().casefold()]
    titled = [context for context in titled if context.status not in _FINISHED] or titled
    if not titled:
        if context := store.find(Context, whole_id(store, name)):
            return context
        raise NotFound(f"there is no Context {name!r}; `ctx context list --all` lists them")
    if len(titled) > 1:
        raise InvalidRequest(f"{len(titled)} Contexts have that title; give an id from `ctx context list`")
    return titled[0]
