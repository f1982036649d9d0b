"""Add, list and resolve Notes: short remarks on a task between its checkpoints."""

import sys
from collections.abc import Callable
from itertools import islice

from attrs import field, frozen, validators

from ctx_runtime.base.clock import parse_time
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Note, NoteActor, NoteKind, NoteStatus
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.identity import new_id
from ctx_runtime.model.kinds import NOTE
from ctx_runtime.model.record import not_blank, not_negative, shown_with
from ctx_runtime.operations.arguments import named_source, notice_of_ignored
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.tasks.current import current_context
from ctx_runtime.text.strings import cut
from ctx_runtime.text.typed_times import Now, read_time
from ctx_runtime.workspace.path_rules import PathRules


@frozen(kw_only=True)
class AddNote(Strict):
    message: str = field(validator=not_blank)
    kind: NoteKind = "observation"
    actor: NoteActor = "agent"
    status: NoteStatus = "open"
    context_id: str | None = None
    snapshot_id: str | None = None
    no_context: bool = False
    related_files: tuple[str, ...] = ()


@frozen(kw_only=True)
class NoteFilter(Strict):
    context_id: str | None = None
    open_only: bool = False
    day: str | None = None
    # The caller's time zone, in which `day` is read.
    utc_offset_minutes: int = field(default=0, validator=[validators.gt(-1440), validators.lt(1440)])
    limit: int = field(default=50, validator=not_negative)
    max_chars: int = field(default=500, validator=not_negative)


@frozen(kw_only=True)
class ListNotes(NoteFilter):
    # Only those that belong to no task.
    no_context: bool = False


@frozen
class ResolveNote(Strict):
    id: str


@operation("note.add", "write")
def add(store: Reader, caller: Caller, request: AddNote) -> HandlerResult[Note]:
    """Add a Note to the current task."""
    if request.no_context and request.context_id:
        raise InvalidRequest("give --context or --no-context, not both")
    context = named_source(store, request.context_id, request.snapshot_id)
    if context is None and not request.no_context and (shown := current_context(store, caller)):
        # Even one from another branch: it is the one that `orient` shows, and the Note must show with it.
        context = shown.context if shown.context.status == "active" else None
    files = PathRules(caller.worktree).admit(request.related_files, caller.cwd)
    note = Note(
        note_id=new_id(NOTE.prefix, caller.now),
        kind=request.kind,
        message=request.message.strip(),
        actor=request.actor,
        context_id=context.id if context else None,
        snapshot_id=request.snapshot_id or None,
        related_files=files.kept,
        status=request.status,
        created_at=caller.now,
        updated_at=caller.now,
    ).sealed()
    return HandlerResult(note, [stored("added", note)], notice_of_ignored(files))


@operation("note.list", "read")
def list_notes(store: Reader, caller: Caller, request: ListNotes) -> tuple[Note, ...]:
    """List Notes, newest first."""
    if request.no_context and request.context_id:
        raise InvalidRequest("give --context or --no-context, not both")
    named_source(store, request.context_id, None)
    notes = store.records(
        Note,
        status="open" if request.open_only else None,
        owner=request.context_id or None,
        newest_first=True,
        limit=request.limit if request.day is None and not request.no_context else None,
    )
    notes = (note for note in notes if not (request.no_context and note.context_id))
    is_on_day = day_filter(request, caller.now)
    notes = islice((note for note in notes if is_on_day(note.created_at)), min(request.limit, sys.maxsize))
    return tuple(shortened(note, request.max_chars) for note in notes)


@operation("note.resolve", "write")
def resolve(store: Reader, caller: Caller, request: ResolveNote) -> HandlerResult[Note]:
    """Mark a Note as resolved."""
    note = store.require(Note, request.id)
    if note.status == "resolved":
        return HandlerResult(note)
    note = note.revised(status="resolved", updated_at=caller.now)
    return HandlerResult(note, [stored("resolved", note)])


def shortened(note: Note, max_chars: int) -> Note:
    return shown_with(note, message=cut(note.message, max_chars))


def day_filter(request: NoteFilter, now: str) -> Callable[[str], bool]:
    """Whether a time lies on the day that the request names, if it names one, in the caller's zone."""
    if request.day is None:
        return lambda _: True
    here = Now(now, request.utc_offset_minutes)
    day = read_time(request.day, here, zone=here.zone).first.astimezone(here.zone).date()
    return lambda at: parse_time(at).astimezone(here.zone).date() == day
