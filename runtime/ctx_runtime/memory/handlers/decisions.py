"""Decisions: Knowledge with its reasons, what was turned down, and the records on which it rests."""

from attrs import field, frozen

from ctx_runtime.base.errors import NotFound
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.active_paths import file_concerned
from ctx_runtime.memory.drafts import ScopedMemory, cleaned, save_knowledge
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.kinds import DEADEND, KNOWLEDGE
from ctx_runtime.model.memory import DECISION, Memory
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.id_prefixes import whole_id
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import unfiltered_anywhere
from ctx_runtime.workspace.path_rules import PathRules

_MOST_NODES = 500


@frozen(kw_only=True)
class Decide(ScopedMemory):
    text: str = field(validator=not_blank)
    reasons: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()


@frozen(kw_only=True)
class ExplainDecision(Strict):
    # A Memory's id, or a file or folder.
    subject: str = field(validator=not_blank)


@frozen
class DecisionNode:
    id: str
    # Its status or the way in which it was retired; `missing` for one that is forgotten or withheld.
    state: str
    record: Memory | None = field(default=None, metadata=OPTIONAL)


@frozen
class Link:
    source: str = field(metadata={"key": "from"})
    # rests_on or supersedes
    relation: str
    target: str = field(metadata={"key": "to"})


@frozen
class DecisionGraph:
    subject: str
    # The ids at which the walk began.
    roots: tuple[str, ...]
    nodes: tuple[DecisionNode, ...]
    links: tuple[Link, ...]
    truncated: bool


@operation("decision.add", "write")
def decide(store: Reader, caller: Caller, request: Decide) -> HandlerResult[Memory]:
    """Save a decision, with its reasons, the alternatives that were rejected, and its premises."""
    return save_knowledge(
        store,
        caller,
        request,
        request.text,
        verified=True,
        kind=DECISION,
        reasons=cleaned(request.reasons),
        alternatives=cleaned(request.alternatives),
    )


@operation("decision.why", "read")
def why(store: Reader, caller: Caller, request: ExplainDecision) -> DecisionGraph:
    """Trace a Memory, or the decisions about a path, to the records that they rest on and replaced."""
    subject, memories = request.subject.strip(), Memories(store, caller).for_lookup()
    roots = _roots(store, caller, subject)
    links = [Link(above, "rests_on", key) for key in roots for above in store.resting_on(key)]
    dependents = {link.source for link in links} - set(roots)
    nodes: dict[str, DecisionNode] = {}
    ahead = [*roots, *sorted(dependents)]
    for key in ahead:
        if key in nodes or len(nodes) == _MOST_NODES:
            continue
        if (found := memories.get(key)) is None:
            nodes[key] = DecisionNode(key, "missing")
            continue
        memory = memories.flagged(found)
        nodes[key] = DecisionNode(key, lifecycle.state_of(memory), memory)
        if key not in dependents:
            own = [Link(key, "rests_on", premise) for premise in memory.rests_on]
            own += [Link(key, "supersedes", old) for old in memory.supersedes]
            own += [Link(memory.superseded_by, "supersedes", key)] if memory.superseded_by else []
            links += own
            ahead += (end for link in own for end in (link.source, link.target))
    whole = [link for link in dict.fromkeys(links) if link.source in nodes and link.target in nodes]
    kept = tuple(key for key in roots if key in nodes)
    return DecisionGraph(subject, kept, tuple(nodes.values()), tuple(whole), not nodes.keys() >= set(ahead))


def _roots(store: Reader, caller: Caller, subject: str) -> list[str]:
    looks_like_an_id = subject.startswith((KNOWLEDGE.prefix, DEADEND.prefix))
    if unfiltered_anywhere(store, memory_id := whole_id(store, subject) if looks_like_an_id else subject):
        return [memory_id]
    path = PathRules(caller.worktree).relative(subject, caller.cwd)
    in_force = Memories(store, caller, with_user_store=False).for_lookup(["verified"])
    about = [d.key for d in in_force.newest_first(DECISION) if file_concerned(d, [path])] if path else []
    if not about and (path is None or looks_like_an_id):
        raise NotFound(f"{subject[:80]!r} is neither a Memory nor a path in this project; see `ctx memories`")
    return about
