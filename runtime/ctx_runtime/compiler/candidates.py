"""Convert tasks, Notes, Memory and activity into candidates: lines that could be given to a model."""

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from ctx_runtime.compiler.intent import anchor_of
from ctx_runtime.compiler.manifest import Intent, Section, Source, SourceApplicability, SourceProvenance
from ctx_runtime.memory.recall import MemoryHit
from ctx_runtime.model.activity import FILES_CHANGED, FileActivity
from ctx_runtime.model.context import Note
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.memory import INTENT, Knowledge, Memory, type_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.lines import event_id
from ctx_runtime.store.v1 import file_format
from ctx_runtime.tasks.task import Task
from ctx_runtime.text.notices import changed_lines, describe_drift, describe_staleness
from ctx_runtime.text.strings import printable

_CHANGED_LINES = 6
_PATHS_IN_A_LINE = 8
_SPOKEN = {
    "progressSummary": "progress",
    "lastError": "last error",
    "pendingTasks": "pending",
    "relatedFiles": "files",
}

# Each list of the State: its section, and what stands before each item.
_LISTS: dict[str, tuple[Section, str]] = {
    "completed": ("summary", "Done: "),
    "relatedFiles": ("summary", "File: "),
    "pendingTasks": ("pending", "- "),
    "decisions": ("decision", "- "),
    "risks": ("risk", "- "),
}


@frozen(kw_only=True)
class Candidate:
    """One line that competes for the budget, with the record that it came from."""

    section: Section
    source: Source
    content: Json
    # The line is `label` then `words`. A cut that kept only the label would say nothing.
    label: str
    words: str
    fields: tuple[str, ...]
    suffix: str
    # Why it is offered, as the injection log records it.
    reason: str
    vital: bool = False
    # Stands first, with no heading, and is served before all else.
    is_headline: bool = False
    score: float = 0
    matched_terms: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return candidate_id(self.section, self.source, self.fields, self.suffix)

    @property
    def text(self) -> str:
        """Later lines are indented, so stored text cannot pose as a heading or as another item."""
        return printable(self.label + self.words.strip()).replace("\n", "\n  ")


def candidate_id(section: str, source: Source, fields: Iterable[str], suffix: str) -> str:
    return f"{section}:{source.source_id}:{'.'.join(fields)}:{suffix}"


def from_task(task: Task) -> Iterator[Candidate]:
    context, state = task.context, to_json(task.state)
    source = _task_source(task)

    def of(
        section: Section, name: str, value: object, label: str, words: str, index: int | None
    ) -> Candidate:
        return Candidate(
            section=section,
            source=source,
            content={"field": name, "value": value},
            label=label,
            words=words,
            fields=(name,),
            suffix=name if index is None else f"{name}:{index}",
            reason="task",
            vital=index is None,
        )

    elsewhere = f" (from {context.branch or 'no branch'}, not this branch)" if task.from_other_branch else ""
    yield of("summary", "title", context.title, "", f"{context.title} [{context.id}]{elsewhere}", None)
    if progress := state["progressSummary"]:
        yield of("summary", "progressSummary", progress, "Progress: ", progress, None)
    if moved := describe_drift(drift := to_json(task.drift)):
        yield of("summary", "drift", drift, "Since it was saved: ", moved, None)
    if unsaved := context.unsaved_checkpoint:
        changes = task.state.patch_to(task.unsaved_state)
        words = "; ".join(f"{_SPOKEN.get(key, key)}: {_plain(value)}" for key, value in changes.items())
        yield of("summary", "unsavedCheckpoint", to_json(unsaved), "Later, not yet saved: ", words, None)
    if error := state["lastError"]:
        yield of("risk", "lastError", error, "- Last error: ", error, None)
    for name, (section, label) in _LISTS.items():
        for index, value in enumerate(state[name]):
            yield of(section, name, value, label, value, index)


def from_note(note: Note) -> Candidate:
    source = Source(
        source_id=f"note:{note.note_id}",
        kind="note",
        entity_id=note.note_id,
        context_id=note.context_id,
        snapshot_id=note.snapshot_id,
        status=note.status,
        paths=note.related_files,
        provenance=_in_v1_file(file_format.LIST_FILES["note"], note.created_at, note.revision),
    )
    return Candidate(
        section="note",
        source=source,
        content=to_json(note),
        label=f"- {note.kind}: ",
        words=note.message,
        fields=("kind", "message"),
        suffix=note.note_id,
        reason="note",
    )


def from_hit(hit: MemoryHit, reason: str = "prompt") -> Candidate:
    found = from_memory(hit.memory, reason)
    return evolve(found, fields=hit.matched_fields, score=hit.score, matched_terms=hit.matched_terms)


def from_memory(memory: Memory, reason: str, *, vital: bool = False) -> Candidate:
    return Candidate(
        section="knowledge" if isinstance(memory, Knowledge) else "deadend",
        source=memory_source(memory),
        content=to_json(memory),
        label=memory_label(memory),
        words="\n".join([memory.text, *changed_lines(to_json(memory.review_needed))[:_CHANGED_LINES]]),
        fields=("triggers",),
        suffix=memory.key,
        reason=reason,
        vital=vital,
    )


def memory_label(memory: Memory) -> str:
    """The start of a Memory's line. The id and any warning come first, so that no cut drops them."""
    flags = ["reminder"] if type_of(memory) == INTENT else []
    if memory.trusted == "low":
        flags.append("untrusted source")
    if staleness := memory.review_needed:
        flags.append(describe_staleness(to_json(staleness), most=3))
    return f"- [{memory.key}] ({'; '.join(flags)}) " if flags else f"- [{memory.key}] "


def memory_source(memory: Memory) -> Source:
    applies = memory.applies
    if isinstance(memory, Knowledge):
        context_id = next(iter(memory.source_context_ids), None)
        snapshot_id = next(iter(memory.source_snapshot_ids), None)
    else:
        context_id, snapshot_id = memory.source_context_id, memory.source_snapshot_id
    return Source(
        source_id=f"{memory.KIND}:{memory.key}",
        kind="knowledge" if isinstance(memory, Knowledge) else "deadend",
        entity_id=memory.key,
        context_id=context_id,
        snapshot_id=snapshot_id,
        status=memory.status,
        scope=memory.scope,
        paths=applies.paths,
        applicability=SourceApplicability(
            branch_mode=applies.branch_mode, branches=applies.branches, paths=applies.paths
        ),
        provenance=_in_v1_file(file_format.LIST_FILES[memory.KIND], memory.updated_at, memory.revision),
    )


def from_activity(store: Reader, intent: Intent, focus: Iterable[str], limit: int) -> Iterator[Candidate]:
    """The latest changes in the caller's worktree, each path named only at its newest change."""
    focused, named = set(focus), set[str]()
    for event in store.activity(FILES_CHANGED, intent.anchor.worktree_id, limit=limit):
        activity = from_json(event.body, FileActivity)
        fresh = [change for change in activity.changes if change.path not in named]
        if not fresh and not activity.truncated:
            continue
        fresh.sort(key=lambda change: change.path not in focused)
        named.update(activity.paths)
        words = [f"{change.kind} {change.path}" for change in fresh[:_PATHS_IN_A_LINE]]
        if more := (activity.path_count if activity.truncated else len(fresh)) - len(words):
            words.append(f"and {more:,} more")
        entity = event_id("activity", event.seq)
        in_focus = not focused.isdisjoint(activity.paths)
        provenance = SourceProvenance(
            origin="v2-journal", event_id=entity, event_type=event.type, occurred_at=event.at
        )
        yield Candidate(
            section="activity",
            source=Source(
                source_id=f"journal:{entity}",
                kind="journal",
                entity_id=entity,
                paths=activity.paths,
                provenance=provenance,
            ),
            content={"eventId": entity, "occurredAt": event.at, "anchor": to_json(intent.anchor)}
            | event.body
            | {"focusMatch": in_focus},
            label="- ",
            words=", ".join(words),
            fields=("paths",),
            suffix=entity,
            reason="activity",
            score=int(in_focus),
        )


def _task_source(task: Task) -> Source:
    context = task.context
    return Source(
        source_id=f"current-context:{context.id}",
        kind="current-context",
        entity_id=context.id,
        context_id=context.id,
        snapshot_id=context.current_snapshot_id,
        status=context.status,
        paths=task.state.related_files[:20],
        anchor=anchor_of(context.project_root, context.worktree_id, context.branch, context.commit),
        provenance=_in_v1_file(
            file_format.file_of("context", {"id": context.id}),
            context.updated_at,
            task.snapshot.content_hash if task.snapshot else None,
        ),
    )


def _in_v1_file(path: str, at: str, digest: str | None) -> SourceProvenance:
    return SourceProvenance(
        origin="v1-file", occurred_at=at, source_path=f".context/{path}", source_hash=digest
    )


def _plain(value: str | list[str] | None) -> str:
    return (", ".join(value) if isinstance(value, list) else value) or "none"
