"""Save, list and search Memory, change its status, and record its use."""

from collections.abc import Iterator
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.memory.access import ALL_STATUSES, Memories
from ctx_runtime.memory.drafts import NewMemory, ScopedMemory, cleaned, save_deadend, save_knowledge
from ctx_runtime.memory.guards import with_guards
from ctx_runtime.memory.labels import TYPES, spelled
from ctx_runtime.memory.policy import notice_of_rules
from ctx_runtime.memory.recall import MemoryQuery, recall
from ctx_runtime.memory.results import KnowledgeResult, knowledge_result
from ctx_runtime.memory.transitions import transition
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.kinds import USE
from ctx_runtime.model.memory import (
    MEMORY_CLASSES,
    Memory,
    MemoryKind,
    Use,
)
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader

_KNOWLEDGE_STATUSES = ("candidate", "verified", "deprecated", "rejected")


@frozen(kw_only=True)
class Learn(NewMemory):
    statement: str = field(validator=not_blank)
    kind: str = field(default="fact", validator=not_blank)


@frozen(kw_only=True)
class AddDeadend(NewMemory):
    attempt: str = field(validator=not_blank)
    reason: str = ""


@frozen(kw_only=True)
class Remember(ScopedMemory):
    text: str = field(validator=not_blank)
    type: Literal["fact", "lesson", "skill", "rule", "intent", "deadend"] = "fact"
    # Why a Deadend failed.
    reason: str = ""
    # A rule's guards, each as `kind:pattern`.
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()


@frozen(kw_only=True)
class ListMemory(Strict):
    kind: MemoryKind
    all: bool = False


@frozen(kw_only=True)
class Govern(Strict):
    kind: MemoryKind
    id: str
    transition: lifecycle.Asked
    reason: str | None = None


@frozen(kw_only=True)
class Discover(Strict):
    query: str = field(validator=not_blank)
    scope: str | None = None
    statuses: tuple[Literal["candidate", "verified", "deprecated", "rejected"], ...] = ("verified",)
    all: bool = False
    limit: int = field(default=10, validator=not_negative)
    max_chars: int = field(default=4000, validator=not_negative)

    def warnings(self) -> Iterator[str]:
        if self.all and self.statuses not in ((), ("verified",)):
            yield "`statuses` has no effect with `all`"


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
def learn(store: Reader, caller: Caller, request: Learn) -> HandlerResult[Memory]:
    """Save a claim as a Knowledge candidate."""
    return save_knowledge(
        store, caller, request, request.statement, verified=False, kind=spelled(request.kind, TYPES)
    )


@operation("memory.deadend", "write")
def add_deadend(store: Reader, caller: Caller, request: AddDeadend) -> HandlerResult[Memory]:
    """Save a failed attempt as a Deadend candidate."""
    return save_deadend(store, caller, request, request.attempt, request.reason, verified=False)


@operation("memory.remember", "write")
def remember(store: Reader, caller: Caller, request: Remember) -> HandlerResult[Memory]:
    """Save a Memory as verified. A rule stays a candidate unless the user gives it."""
    guards = with_guards((), request.deny, request.ask)
    if request.type == "deadend":
        return save_deadend(
            store, caller, request, request.text, request.reason, verified=True, guards=guards
        )
    reasons = cleaned([request.reason])
    return save_knowledge(
        store, caller, request, request.text, verified=True, kind=request.type, reasons=reasons, guards=guards
    )


@operation("memory.govern", "write")
def govern(store: Reader, caller: Caller, request: Govern) -> HandlerResult[Memory]:
    """Verify, reject, retire, archive, restore or finish a Memory. Repeating that changes nothing."""
    memories = Memories(store, caller)
    memory = memories.to_change(request.id, request.kind)
    changed = transition(store, caller, memory, request.transition, request.reason)
    rules = notice_of_rules(memories, changed.memory) if changed.memory.status == "verified" else {}
    return HandlerResult(memories.redacted(memories.flagged(changed.memory)), changed.events, rules)


@operation("memory.list", "read")
def list_memory(store: Reader, caller: Caller, request: ListMemory) -> tuple[Memory, ...]:
    """List Knowledge or Deadends in the order they were learned; only verified ones unless `all`."""
    memories = Memories(store, caller, with_user_store=False).for_lookup(
        ALL_STATUSES if request.all else ["verified"]
    )
    listed: Iterator[Memory] = memories.in_order(MEMORY_CLASSES[request.kind])
    return tuple(map(memories.flagged, listed))


@operation("memory.discover", "read")
def discover(store: Reader, caller: Caller, request: Discover) -> KnowledgeResult:
    """Find the Knowledge that matches a query, on any branch."""
    statuses = _KNOWLEDGE_STATUSES if request.all else request.statuses or ("verified",)
    query = MemoryQuery(
        text=request.query,
        limits={"knowledge": request.limit},
        scope=request.scope or None,
        statuses=tuple(dict.fromkeys(statuses)),
        any_branch=True,
        looked_up=True,
    )
    recalled = recall(store, caller, query)
    return knowledge_result(request.query, recalled, [request.max_chars] * len(recalled.hits))


@operation("memory.use", "write")
def record_use(store: Reader, caller: Caller, request: RecordUse) -> HandlerResult[UseRecorded]:
    """Record that a Memory helped, which raises its rank. One event id counts once."""
    memory = lifecycle.as_of(Memories(store, caller).to_change(request.id, request.kind), caller.now)
    if memory.status != "verified":
        raise InvalidRequest(f"{memory.key} is {memory.status}; only a verified record can be marked as used")
    use_id = USE.prefix + content_hash(request.event_id)[:24]
    if store.find(Use, use_id):
        return HandlerResult(UseRecorded(False, use_id))
    use = Use(use_id=use_id, memory_kind=request.kind, memory_id=memory.key, created_at=caller.now).sealed()
    return HandlerResult(UseRecorded(True, use_id), [stored("recorded", use)])
