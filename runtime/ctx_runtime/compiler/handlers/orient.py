"""`orient` and `resume`: the current task as structured records, where `compile` gives text."""

from collections.abc import Iterator, Sequence
from itertools import islice

from attrs import field, frozen

from ctx_runtime.base.errors import NotFound
from ctx_runtime.compiler.budget import Claim, allocate
from ctx_runtime.compiler.intent import Orient
from ctx_runtime.compiler.manifest import Readiness
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.recall import REASONS, MemoryQuery, RecallResult, recall
from ctx_runtime.memory.results import (
    DeadendResult,
    KnowledgeResult,
    deadend_result,
    knowledge_result,
    size_of,
)
from ctx_runtime.memory.rules import active_rules
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Note, Snapshot, State, UnsavedCheckpoint
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.events import Event
from ctx_runtime.model.evidence import Drift
from ctx_runtime.model.memory import Deadend, Memory
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.project import Mode
from ctx_runtime.tasks.briefs import ContextBrief, ResumeSummary, SnapshotBrief
from ctx_runtime.tasks.current import Selection, conversation_focus, focus_on
from ctx_runtime.tasks.handlers.notes import shortened
from ctx_runtime.tasks.task import Part, Task, load_task
from ctx_runtime.text.strings import chars

_LEAST_SHOWN = 20


@frozen
class Explanation:
    mode: Mode
    selection: Selection
    retrieval: dict[str, dict[str, int]]
    truncation: dict[str, bool]


@frozen(kw_only=True)
class Orientation:
    status: Readiness
    project_root: str
    query: str | None
    context: ContextBrief | None
    snapshot: SnapshotBrief | None
    resume_summary: ResumeSummary | None
    drift: Drift | None
    unsaved_checkpoint: UnsavedCheckpoint | None = field(default=None, metadata=OPTIONAL)
    knowledge: KnowledgeResult
    deadends: DeadendResult
    notes: tuple[Note, ...]
    # For a host with no hooks, this is the session's start. They are outside the budget.
    rules: tuple[Memory, ...] = field(default=(), metadata=OPTIONAL)
    truncated: bool
    explanation: Explanation


@frozen(kw_only=True)
class Resume(Strict):
    context_id: str | None = None
    max_chars: int = field(default=4000, validator=not_negative)
    include_details: bool = False
    query: str | None = field(default=None, validator=not_blank)
    scope: str | None = None

    def warnings(self) -> Iterator[str]:
        if self.scope and not self.query:
            yield "`scope` has no effect without `query`"


@frozen(kw_only=True)
class Resumed:
    project_root: str
    context: Context
    snapshot: Snapshot | None
    resume_summary: ResumeSummary
    drift: Drift
    details: State | None = field(default=None, metadata=OPTIONAL)
    knowledge: KnowledgeResult | None
    verified_deadend_ids: tuple[str, ...]


@operation("context.orient", "read", counted_as="orient")
def orient(store: Reader, caller: Caller, request: Orient) -> HandlerResult[Orientation]:
    """Give the current task, its open Notes and the Memory that matches a query, within one budget."""
    task = load_task(store, caller, request.context_id)
    recalled = _recall(store, caller, request, task)
    parts = dict(task.parts()) if task else {}
    notes = task.open_notes(store, request.note_limit + 1) if task else []
    claims = {
        "summary": _claims(parts),
        "knowledge": [Claim("knowledge", size_of(hit), _LEAST_SHOWN) for hit in recalled.of("knowledge")],
        "deadends": [Claim("deadends", size_of(hit), _LEAST_SHOWN) for hit in recalled.of("deadend")],
        "notes": [Claim("notes", chars(note.message), _LEAST_SHOWN) for note in notes[: request.note_limit]],
    }
    sizes = iter(allocate([claim for section in claims.values() for claim in section], request.max_chars))
    granted = {name: list(islice(sizes, len(section))) for name, section in claims.items()}
    short = {name: granted[name] != [claim.size for claim in section] for name, section in claims.items()}
    knowledge = knowledge_result(request.query, recalled, granted["knowledge"])
    deadends = deadend_result(request.query, recalled, granted["deadends"])
    short["knowledge"], short["deadends"] = knowledge.truncated, deadends.truncated
    short["notes"] |= len(notes) > request.note_limit
    counted = bool(request.query) and store.project.mode == "v2"
    retrieval = {
        name: {reason: recalled.counts.get((kind, reason), 0) for reason in REASONS} if counted else {}
        for name, kind in (("knowledge", "knowledge"), ("deadends", "deadend"))
    }
    orientation = Orientation(
        status="ready" if task else "no_context",
        project_root=store.root,
        query=request.query,
        context=task.brief if task else None,
        snapshot=task.snapshot_brief if task else None,
        resume_summary=task.summary(dict(zip(parts, granted["summary"], strict=True))) if task else None,
        drift=task.drift if task else None,
        unsaved_checkpoint=task.context.unsaved_checkpoint if task else None,
        knowledge=knowledge,
        deadends=deadends,
        notes=tuple(
            shortened(note, size) for note, size in zip(notes, granted["notes"], strict=False) if size
        ),
        rules=tuple(active_rules(Memories(store, caller))),
        truncated=any(short.values()),
        explanation=Explanation(
            store.project.mode, task.current.selection if task else "v1", retrieval, short
        ),
    )
    return HandlerResult(orientation, _bind(store, caller, task) if request.context_id else ())


@operation("context.resume", "read", counted_as="resume")
def resume(store: Reader, caller: Caller, request: Resume) -> HandlerResult[Resumed]:
    """Give the current task as it was last saved."""
    if request.context_id:
        store.require(Context, request.context_id)
    task = load_task(store, caller, request.context_id)
    if task is None:
        raise NotFound("there is no Context to resume; save one with `ctx checkpoint`")
    # The progress and the last error each have the whole budget, and the lists share one more.
    listed = {part: text for part, text in task.parts() if part[1] is not None}
    granted = dict(zip(listed, allocate(_claims(listed), request.max_chars), strict=True))
    granted |= {("progress_summary", None): request.max_chars, ("last_error", None): request.max_chars}
    knowledge = None
    if request.query:
        recalled = _recall(
            store, caller, Orient(query=request.query, scope=request.scope, deadend_limit=0), task
        )
        knowledge = knowledge_result(request.query, recalled, [request.max_chars] * len(recalled.hits))
    deadends = Memories(store, caller, with_user_store=False).in_order(Deadend)
    resumed = Resumed(
        project_root=store.root,
        context=task.context,
        snapshot=task.snapshot,
        resume_summary=task.summary(granted),
        drift=task.drift,
        details=task.state if request.include_details else None,
        knowledge=knowledge,
        verified_deadend_ids=tuple(d.deadend_id for d in deadends),
    )
    return HandlerResult(resumed, _bind(store, caller, task) if request.context_id else ())


def _recall(store: Reader, caller: Caller, request: Orient, task: Task | None) -> RecallResult:
    query = MemoryQuery(
        text=request.query or "",
        limits={"knowledge": request.knowledge_limit, "deadend": request.deadend_limit},
        scope=request.scope or None,
        files_in_play=task.state.related_files if task else (),
    )
    return recall(store, caller, query)


def _claims(parts: dict[Part, str]) -> list[Claim]:
    return [
        Claim("summary", chars(text), _LEAST_SHOWN, vital=index is None) for (_, index), text in parts.items()
    ]


def _bind(store: Reader, caller: Caller, task: Task | None) -> Sequence[Event]:
    """A conversation that asks for a Context by id is on that task from then on."""
    return focus_on(store, caller, task.context.id, conversation_focus(caller)) if task else ()
