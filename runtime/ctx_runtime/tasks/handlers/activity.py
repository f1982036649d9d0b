"""List recent checkpoints, Notes and observed changes, merged by time."""

import heapq
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base import clock
from ctx_runtime.model.activity import FILES_CHANGED, HEAD_MOVED
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Note, NoteActor, NoteKind, NoteStatus, Snapshot
from ctx_runtime.model.convert import OPTIONAL, UNKNOWN_KEYS, Json
from ctx_runtime.operations.arguments import named_source
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.lines import event_id
from ctx_runtime.tasks.handlers.notes import NoteFilter, day_filter
from ctx_runtime.text.strings import cut
from ctx_runtime.text.typed_times import minute_warnings, read_time


@frozen(kw_only=True)
class ListActivity(NoteFilter):
    since: str | None = None

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.since)


@frozen(kw_only=True)
class CheckpointItem:
    type: Literal["checkpoint"] = "checkpoint"
    occurred_at: str
    context_id: str
    snapshot_id: str
    title: str


@frozen(kw_only=True)
class NoteItem:
    type: Literal["note"] = "note"
    occurred_at: str
    context_id: str | None
    snapshot_id: str | None = field(default=None, metadata=OPTIONAL)
    note_id: str
    kind: NoteKind
    message: str
    actor: NoteActor
    status: NoteStatus
    absorbed_by_snapshot_id: str | None


@frozen(kw_only=True)
class ObservedItem:
    """With the keys of `FileActivity`, or of `GitActivity`."""

    type: Literal["files", "git"]
    occurred_at: str
    event_id: str
    observation: Json = field(metadata=UNKNOWN_KEYS)


Item = CheckpointItem | NoteItem | ObservedItem


@frozen
class ActivityList:
    project_root: str
    items: tuple[Item, ...]


@operation("activity.list", "read")
def list_activity(store: Reader, caller: Caller, request: ListActivity) -> ActivityList:
    """List checkpoints and Notes, newest first."""
    return _newest(store, caller, request, _checkpoints(store, request), _notes(store, request))


@operation("activity.observed", "read", needs_index=True)
def list_observed(store: Reader, caller: Caller, request: ListActivity) -> HandlerResult[ActivityList]:
    """List checkpoints, Notes, and the observed changes of files and of Git, newest first."""
    observed = (_observed(store, "files", FILES_CHANGED), _observed(store, "git", HEAD_MOVED))
    listed = _newest(store, caller, request, _checkpoints(store, request), _notes(store, request), *observed)
    warning = "`contextId` and `openOnly` have no effect on observed changes, which belong to no task"
    return HandlerResult(
        listed, notices={"warning": warning} if request.context_id or request.open_only else {}
    )


def _newest(store: Reader, caller: Caller, request: ListActivity, *sources: Iterator[Item]) -> ActivityList:
    named_source(store, request.context_id, None)
    since = clock.timestamp(read_time(request.since, caller.local_now).first) if request.since else ""
    merged = heapq.merge(*sources, key=lambda item: item.occurred_at, reverse=True)
    recent = takewhile(lambda item: item.occurred_at >= since, merged)
    is_on_day = day_filter(request, caller.now)
    chosen = (item for item in recent if is_on_day(item.occurred_at))
    return ActivityList(store.root, tuple(islice(chosen, min(request.limit, 2**31))))


def _checkpoints(store: Reader, request: ListActivity) -> Iterator[Item]:
    for snapshot in store.records(Snapshot, owner=request.context_id or None, newest_first=True):
        if context := store.find(Context, snapshot.context_id):
            yield CheckpointItem(
                occurred_at=snapshot.created_at,
                context_id=context.id,
                snapshot_id=snapshot.snapshot_id,
                title=context.title,
            )


def _notes(store: Reader, request: ListActivity) -> Iterator[Item]:
    status = "open" if request.open_only else None
    for note in store.records(Note, status=status, owner=request.context_id or None, newest_first=True):
        yield NoteItem(
            occurred_at=note.created_at,
            context_id=note.context_id,
            snapshot_id=note.snapshot_id,
            note_id=note.note_id,
            kind=note.kind,
            message=cut(note.message, request.max_chars),
            actor=note.actor,
            status=note.status,
            absorbed_by_snapshot_id=note.absorbed_by_snapshot_id,
        )


def _observed(store: Reader, shown_as: Literal["files", "git"], event_type: str) -> Iterator[Item]:
    for event in store.activity(event_type):
        yield ObservedItem(
            type=shown_as,
            occurred_at=event.at,
            event_id=event_id("activity", event.seq),
            observation=event.body,
        )
