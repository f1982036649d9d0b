"""The common commands as functions. Each takes any folder of the project first, and raises CtxError."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

from ctx_runtime.compiler.manifest import Scenario, Trigger
from ctx_runtime.model.convert import Json
from fluffy_context.clients import Client, ProjectPath


class OrientOptions(TypedDict, total=False):
    """The flags of `ctx orient`, with the same defaults."""

    context_id: str | None
    scope: str | None
    max_chars: int
    knowledge_limit: int
    deadend_limit: int
    note_limit: int


class _CompileFlags(OrientOptions, total=False):
    scenario: Scenario | None
    paths: Sequence[ProjectPath]
    activity_limit: int
    trigger: Trigger
    adapter: str
    session_id: str | None
    event_id: str | None


class CompileOptions(_CompileFlags, total=False):
    """All the arguments of one `compile`, as `expand` takes them."""

    query: str | None


class Changes(TypedDict, total=False):
    """What is left out carries over, and a list replaces the one before it."""

    title: str
    progress_summary: str
    last_error: str | None
    completed: Sequence[str]
    pending_tasks: Sequence[str]
    decisions: Sequence[str]
    risks: Sequence[str]
    related_files: Sequence[ProjectPath]


class _MemoryFlags(TypedDict, total=False):
    type: Literal["fact", "lesson", "skill", "rule", "intent", "deadend"]
    scope: str
    scope_id: str
    tags: Sequence[str]


class RememberOptions(_MemoryFlags, total=False):
    """The flags of `ctx remember`. `reason` is why a Deadend failed."""

    reason: str
    evidence: Sequence[str]
    paths: Sequence[ProjectPath]
    cues: Sequence[str]
    triggers: Sequence[str]
    deny: Sequence[str]
    ask: Sequence[str]
    expires: str
    title: str
    context_id: str
    snapshot_id: str
    branch_mode: Literal["global", "exact"]
    supersedes: Sequence[str]
    rests_on: Sequence[str]
    source: Literal["agent", "model", "tool", "web"]
    sensitivity: Literal["normal", "private", "secret"]


class SearchOptions(TypedDict, total=False):
    """The flags of `ctx search`."""

    k: int
    kind: Literal["all", "memory", "knowledge", "deadend", "turn"]
    session: str
    since: str
    until: str
    mode: Literal["lexical", "vector", "hybrid", "fallback", "legacy"]
    explain: bool
    paths: Sequence[ProjectPath]


class RecallOptions(_MemoryFlags, total=False):
    """The flags of `ctx recall`."""

    limit: int


def orient(path: ProjectPath, query: str | None = None, **options: Unpack[OrientOptions]) -> Json:
    """The current task, its open Notes and the Memory that matches the query, as `ctx orient` gives them."""
    return _call(path, "orient", query=query, **options)


def compile(path: ProjectPath, query: str | None = None, **options: Unpack[_CompileFlags]) -> Json:
    """A Manifest. Its `text` is for a model and fits `max_chars`; the rest says where each line came from."""
    return _call(path, "compile", query=query, **options)


def expand(
    path: ProjectPath,
    manifest_hash: str,
    level: Literal["structured", "evidence"] = "structured",
    *,
    candidate_id: str | None = None,
    item_hash: str | None = None,
    max_chars: int | None = None,
    compile: CompileOptions | None = None,
) -> Json:
    """The whole of one item of a Manifest. `compile` repeats the arguments that made the Manifest."""
    return _call(
        path,
        "expand",
        manifest_hash=manifest_hash,
        level=level,
        candidate_id=candidate_id,
        item_hash=item_hash,
        max_chars=max_chars,
        compile=compile or {},
    )


def checkpoint(
    path: ProjectPath,
    *,
    context_id: str | None = None,
    new: bool = False,
    absorb_notes: bool = False,
    **changes: Unpack[Changes],
) -> Json:
    """Checkpoint the task. `status` is `saved`, `no_change`, `rate_limited` or, in a sandbox, `queued`."""
    return _call(path, "checkpoint", context_id=context_id, new=new, absorb_notes=absorb_notes, **changes)


def resume(
    path: ProjectPath, context_id: str | None = None, *, max_chars: int = 4000, include_details: bool = False
) -> Json:
    """The task as last saved, as `ctx resume` gives it; `details` is its uncut State. NotFound if none."""
    return _call(path, "resume", context_id=context_id, max_chars=max_chars, include_details=include_details)


def search(path: ProjectPath, query: str, **options: Unpack[SearchOptions]) -> Json:
    """The best `k` verified Memories and stored turns, as `ctx search` gives them."""
    return _call(path, "search", query=query, **options)


def feedback_use(path: ProjectPath, kind: Literal["knowledge", "deadend"], id: str, event_id: str) -> Json:
    """Say that a verified Memory helped, which lifts its rank. One `event_id` counts once."""
    return _call(path, "feedback.use", kind=kind, id=id, event_id=event_id)


def remember(path: ProjectPath, text: str, **options: Unpack[RememberOptions]) -> Json:
    """Keep something lasting, as `ctx remember` does, and return its record."""
    return _call(path, "remember", text=text, **options)


def recall(path: ProjectPath, query: str, **options: Unpack[RecallOptions]) -> Json:
    """The Memories that match, with the turns that support them, as `ctx recall` gives them."""
    return _call(path, "recall", query=query, **options)


def context_done(path: ProjectPath, context_id: str | None = None) -> Json:
    """Archive a task, by default the current one, so that it is no longer handed to agents."""
    return _call(path, "context.done", context=context_id)


def sessions_list(path: ProjectPath, *, host: str | None = None, limit: int = 50) -> Json:
    """The stored conversations, the latest first."""
    return _call(path, "sessions.list", host=host, limit=limit)


def _call(path: ProjectPath, operation: str, **arguments: Any) -> Json:
    with Client(path) as client:
        result: Json = client.call(operation, **arguments)
    return result
