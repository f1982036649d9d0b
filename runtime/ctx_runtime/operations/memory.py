"""Learning something lasting, governing it, and saying that it helped."""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.errors import InvalidRequest
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.identity import content_hash, new_id
from ctx_runtime.model.memory import (
    DETACHED,
    MEMORY_CLASSES,
    Applicability,
    BranchMode,
    Deadend,
    Knowledge,
    Memory,
    MemoryKind,
    Use,
)
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.hits import KnowledgeResult, knowledge_result
from ctx_runtime.operations.note import named_source, notice_of_ignored
from ctx_runtime.operations.table import Decision, operation
from ctx_runtime.recall.engine import Query, recall
from ctx_runtime.store.reader import Reader
from ctx_runtime.workspace.evidence import Evidence
from ctx_runtime.workspace.path_rules import Admitted, PathRules

_KNOWLEDGE_STATUSES = ("candidate", "verified", "deprecated", "rejected")


@frozen(kw_only=True)
class _NewMemory(Strict):
    scope: str = field(default="project", validator=not_blank)
    context_id: str | None = None
    snapshot_id: str | None = None
    evidence: tuple[str, ...] = ()
    branch_mode: BranchMode = "global"
    paths: tuple[str, ...] = ()


@frozen(kw_only=True)
class Learn(_NewMemory):
    statement: str = field(validator=not_blank)
    kind: str = field(default="fact", validator=not_blank)


@frozen(kw_only=True)
class AddDeadend(_NewMemory):
    attempt: str = field(validator=not_blank)
    reason: str = ""


@frozen(kw_only=True)
class ListMemory(Strict):
    kind: MemoryKind
    all: bool = False


@frozen(kw_only=True)
class Govern(Strict):
    kind: MemoryKind
    id: str
    transition: lifecycle.Transition
    reason: str | None = None


@frozen(kw_only=True)
class Discover(Strict):
    query: str = field(validator=not_blank)
    scope: str | None = None
    statuses: tuple[Literal["candidate", "verified", "deprecated", "rejected"], ...] = ("verified",)
    all: bool = False
    limit: int = field(default=10, validator=not_negative)
    max_chars: int = field(default=4000, validator=not_negative)


@frozen(kw_only=True)
class RecordUse(Strict):
    kind: MemoryKind
    id: str
    event_id: str = field(validator=not_blank)


@frozen
class UseRecorded:
    recorded: bool
    event_id: str


@operation("memory.learn", "write")
def learn(store: Reader, caller: Caller, request: Learn) -> Decision[Knowledge]:
    """Keep a claim as a Knowledge candidate."""
    applicability, paths = _applicability(store, caller, request)
    knowledge = Knowledge(
        knowledge_id=new_id("know", caller.now),
        kind=request.kind.strip(),
        statement=request.statement.strip(),
        scope=request.scope.strip(),
        source_context_ids=(request.context_id,) if request.context_id else (),
        source_snapshot_ids=(request.snapshot_id,) if request.snapshot_id else (),
        supporting_evidence=_evidence(caller, request),
        applicability=applicability,
        created_at=caller.now,
        updated_at=caller.now,
    ).sealed()
    return Decision(knowledge, [stored("learned", knowledge)], notice_of_ignored(paths))


@operation("memory.deadend", "write")
def add_deadend(store: Reader, caller: Caller, request: AddDeadend) -> Decision[Deadend]:
    """Keep an attempt that failed as a Deadend candidate."""
    applicability, paths = _applicability(store, caller, request)
    deadend = Deadend(
        deadend_id=new_id("dead", caller.now),
        attempt=request.attempt.strip(),
        reason=request.reason.strip(),
        observed_evidence=_evidence(caller, request),
        scope=request.scope.strip(),
        source_context_id=request.context_id or None,
        source_snapshot_id=request.snapshot_id or None,
        applicability=applicability,
        created_at=caller.now,
        updated_at=caller.now,
    ).sealed()
    return Decision(deadend, [stored("learned", deadend)], notice_of_ignored(paths))


@operation("memory.govern", "write")
def govern(store: Reader, caller: Caller, request: Govern) -> Decision[Memory]:
    """Verify, reject or retire a Memory. Repeating a transition changes nothing."""
    memory = _require(store, request.kind, request.id)
    changed = transitioned(memory, caller, request.transition, request.reason)
    if changed is memory:
        return Decision(Evidence(caller.worktree).flagged(memory, caller.branch))
    changed = changed.sealed()
    return Decision(changed, [stored(changed.status, changed)])


@operation("memory.list", "read")
def list_memory(store: Reader, caller: Caller, request: ListMemory) -> tuple[Memory, ...]:
    """List Knowledge or Deadends in the order they were learned; only verified ones unless `all`."""
    evidence = Evidence(caller.worktree)
    listed: Iterator[Memory] = store.records(
        MEMORY_CLASSES[request.kind], status=None if request.all else "verified"
    )
    return tuple(evidence.flagged(memory, caller.branch) for memory in listed)


@operation("memory.discover", "read")
def discover(store: Reader, caller: Caller, request: Discover) -> KnowledgeResult:
    """Find the Knowledge that matches a query, on any branch."""
    query = Query(
        text=request.query,
        limits={"knowledge": request.limit},
        scope=request.scope or None,
        statuses=_KNOWLEDGE_STATUSES
        if request.all
        else tuple(dict.fromkeys(request.statuses or ["verified"])),
        any_branch=True,
    )
    recalled = recall(store, caller, query)
    return knowledge_result(request.query, recalled, [request.max_chars] * len(recalled.hits))


@operation("memory.use", "write")
def record_use(store: Reader, caller: Caller, request: RecordUse) -> Decision[UseRecorded]:
    """Say that a Memory helped, which lifts its rank. One event id counts once."""
    memory = _require(store, request.kind, request.id)
    if memory.status != "verified":
        raise InvalidRequest(f"{memory.key} is {memory.status}; only a verified record can be marked as used")
    use_id = f"evt-use-{content_hash(request.event_id)[:24]}"
    if store.find(Use, use_id):
        return Decision(UseRecorded(False, use_id))
    use = Use(use_id=use_id, memory_kind=request.kind, memory_id=memory.key, created_at=caller.now).sealed()
    return Decision(UseRecorded(True, use_id), [stored("recorded", use)])


def transitioned(
    memory: Memory, caller: Caller, transition: lifecycle.Transition, reason: str | None = None
) -> Memory:
    """`lifecycle.after`, with what it means for review. Only a verified record holds fingerprints."""
    changed = lifecycle.after(memory, transition, caller.now, reason)
    if changed is memory:
        return memory
    evidence = memory.evidence if transition == "verify" else ()
    return evolve(changed, fingerprints=Evidence(caller.worktree).fingerprint(evidence), conflicts_with=None)


def _require(store: Reader, kind: MemoryKind, memory_id: str) -> Memory:
    return store.require(Knowledge, memory_id) if kind == "knowledge" else store.require(Deadend, memory_id)


def _applicability(store: Reader, caller: Caller, request: _NewMemory) -> tuple[Applicability, Admitted]:
    named_source(store, request.context_id, request.snapshot_id)
    paths = PathRules(caller.worktree).admit(request.paths, caller.cwd)
    exact = request.branch_mode == "exact"
    applicability = Applicability(
        branch_mode=request.branch_mode,
        branches=(caller.branch or DETACHED,) if exact else (),
        paths=paths.kept,
        source_commit=caller.commit if exact else None,
    )
    return applicability, paths


def _evidence(caller: Caller, request: _NewMemory) -> tuple[str, ...]:
    entries = tuple(filter(None, map(str.strip, request.evidence)))
    if caller.cwd == caller.worktree:
        return entries
    # It may be verified from any other folder.
    evidence = Evidence(caller.worktree)
    return tuple(evidence.anchored(entry, caller.cwd) for entry in entries)
