"""Save the State of a task as a Snapshot.

A Context's first Snapshot holds the whole State, and each later one only the fields that changed. A
checkpoint that changes nothing saves nothing. One that comes sooner than the minimum interval is neither
refused nor lost: it is stored on the Context as `unsaved_checkpoint`, shown with the task, and carried into
the next Snapshot.
"""

from typing import Any, Literal

from attrs import evolve, field, fields_dict, frozen

from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import CHECKPOINT_INTERVAL
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Focus, Note, Snapshot, State, UnsavedCheckpoint, state_hash
from ctx_runtime.model.convert import OPTIONAL, Strict, from_json, to_json
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.identity import new_id
from ctx_runtime.model.kinds import CONTEXT, SNAPSHOT
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.tasks.current import (
    branch_focus,
    conversation_focus,
    focus_on,
    linked_worktree_id,
    own_context,
)
from ctx_runtime.workspace.branches import trunk_commits
from ctx_runtime.workspace.drift import file_digests
from ctx_runtime.workspace.path_rules import PathRules

# An omitted lastError carries over while a null one clears, so omission needs a value of its own.
_CARRIED_OVER = "\0"


@frozen(kw_only=True)
class Checkpoint(Strict):
    """Omitted fields carry over. A list replaces the one before it."""

    context_id: str | None = None
    new: bool = False
    title: str | None = None
    progress_summary: str | None = None
    last_error: str | None = field(default=_CARRIED_OVER, metadata=OPTIONAL)
    completed: tuple[str, ...] | None = None
    pending_tasks: tuple[str, ...] | None = None
    decisions: tuple[str, ...] | None = None
    risks: tuple[str, ...] | None = None
    related_files: tuple[str, ...] | None = None
    absorb_notes: bool = False


@frozen
class CheckpointResult:
    status: Literal["saved", "no_change", "rate_limited"]
    context: Context
    snapshot: Snapshot | None
    ignored_files: tuple[str, ...] = ()
    retry_at: str | None = field(default=None, metadata=OPTIONAL)


@operation("context.checkpoint", "write")
def checkpoint(store: Reader, caller: Caller, request: Checkpoint) -> HandlerResult[CheckpointResult]:
    """Save the state of the current task."""
    title = (request.title or "").strip()
    context = _continued(store, caller, request, title) or _draft(store, caller, title)
    files = PathRules(caller.worktree).admit(request.related_files or (), caller.cwd)
    head = store.find(Snapshot, context.current_snapshot_id or "")
    before = store.state(context.current_snapshot_id)
    latest = from_json(to_json(context.unsaved_checkpoint), State) if context.unsaved_checkpoint else before
    after = evolve(latest, **_changes(request, files.kept))
    focused = _follow(store, caller, context)
    unused = "`title` and `absorbNotes` have no effect unless a Snapshot is saved"
    if_unsaved = (
        {"warning": unused} if request.absorb_notes or title not in ("", context.title.strip()) else {}
    )
    if after == before:
        events = focused if head else []
        if context.unsaved_checkpoint:
            # This one takes back all that the unsaved one said.
            context = context.revised(unsaved_checkpoint=None)
            events = [*events, stored("deferred", context)]
        return HandlerResult(CheckpointResult("no_change", context, head, files.ignored), events, if_unsaved)
    retry_at = clock.seconds_after(context.updated_at, min(store.settings[CHECKPOINT_INTERVAL], 1e9))
    if head and context.updated_at <= caller.now < retry_at:
        unsaved = from_json(to_json(after) | {"createdAt": caller.now}, UnsavedCheckpoint)
        context = context.revised(unsaved_checkpoint=unsaved)
        result = CheckpointResult("rate_limited", context, head, files.ignored, retry_at)
        return HandlerResult(result, [*focused, stored("deferred", context)], if_unsaved)
    snapshot = _next_snapshot(store, caller, context, before, after)
    context = context.revised(
        title=title or context.title,
        branch=caller.branch,
        commit=caller.commit,
        trunk_commits=trunk_commits(caller.worktree, caller.branch),
        worktree_id=linked_worktree_id(store, caller),
        updated_at=caller.now,
        last_used_at=caller.now,
        usage_count=context.usage_count + 1,
        status="active",
        current_snapshot_id=snapshot.snapshot_id,
        unsaved_checkpoint=None,
    )
    absorbed = _absorb_notes(store, snapshot) if request.absorb_notes else []
    events = [stored("saved", snapshot), *absorbed, *focused, stored("saved", context)]
    return HandlerResult(CheckpointResult("saved", context, snapshot, files.ignored), events)


def save_deferred(store: Reader, caller: Caller, context: Context) -> list[Event]:
    """The events that turn a rate-limited checkpoint into a Snapshot, if the Context has one."""
    if context.unsaved_checkpoint is None:
        return []
    after = from_json(to_json(context.unsaved_checkpoint), State)
    where_it_was_made = evolve(caller, branch=context.branch, commit=context.commit)
    snapshot = _next_snapshot(
        store, where_it_was_made, context, store.state(context.current_snapshot_id), after
    )
    saved = context.revised(current_snapshot_id=snapshot.key, unsaved_checkpoint=None, updated_at=caller.now)
    return [stored("saved", snapshot), stored("saved", saved)]


def _continued(store: Reader, caller: Caller, request: Checkpoint, title: str) -> Context | None:
    """The existing Context that this checkpoint continues, or None if it starts a new one."""
    if request.context_id:
        if request.new:
            raise InvalidRequest("--new starts another Context and --context continues one; give only one")
        return store.require(Context, request.context_id)
    if request.new:
        return None
    own = own_context(store, caller)
    if not title or (own and own.title.strip() == title):
        return own
    named = [
        c for c in store.records(Context, status="active", newest_first=True) if c.title.strip() == title
    ]
    return max(named, key=lambda context: context.branch == caller.branch, default=None)


def _draft(store: Reader, caller: Caller, title: str) -> Context:
    return Context(
        id=new_id(CONTEXT.prefix, caller.now),
        title=title or "Untitled context",
        project_root=store.root,
        branch=caller.branch,
        commit=caller.commit,
        created_at=caller.now,
        updated_at=caller.now,
        status="draft",
    )


def _changes(request: Checkpoint, files: tuple[str, ...]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name in fields_dict(State):
        value = getattr(request, name)
        if name == "last_error":
            if value != _CARRIED_OVER:
                changes[name] = (value or "").strip() or None
        elif isinstance(value, str):
            changes[name] = value.strip()
        elif value is not None:
            changes[name] = files if name == "related_files" else tuple(filter(None, map(str.strip, value)))
    return changes


def _follow(store: Reader, caller: Caller, context: Context) -> list[Event]:
    """Bind the conversation to this task, and the branch too if it is bound to one already."""
    branch = branch_focus(store, caller)
    return [
        *focus_on(store, caller, context.id, conversation_focus(caller)),
        *focus_on(store, caller, context.id, branch if store.find(Focus, branch) else None),
    ]


def _next_snapshot(store: Reader, caller: Caller, context: Context, before: State, after: State) -> Snapshot:
    head = store.find(Snapshot, context.current_snapshot_id or "")
    keys = before.patch_to(after) if head else to_json(after)
    snapshot_id = new_id(SNAPSHOT.prefix, caller.now)
    digest = state_hash(store.raw_state(context.current_snapshot_id) | keys)
    return Snapshot(
        snapshot_id=snapshot_id,
        context_id=context.id,
        parent_snapshot_id=context.current_snapshot_id,
        base_snapshot_id=head.base_snapshot_id if head else snapshot_id,
        mode="patch" if head else "baseline",
        created_at=caller.now,
        branch=caller.branch,
        commit=caller.commit,
        content_hash=digest,
        rebuild_hash=digest,
        content=None if head else keys,
        patch=keys if head else None,
        file_digests=file_digests(caller.worktree, after.related_files) or None,
    ).sealed()


def _absorb_notes(store: Reader, snapshot: Snapshot) -> list[Event]:
    stamp = {"absorbed_by_snapshot_id": snapshot.snapshot_id, "updated_at": snapshot.created_at}
    notes = store.records(Note, owner=snapshot.context_id)
    return [
        stored("absorbed", note.revised(**stamp)) for note in notes if note.absorbed_by_snapshot_id is None
    ]
