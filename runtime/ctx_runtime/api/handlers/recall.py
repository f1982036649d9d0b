"""Recalling Memory together with the turns that support it."""

from attrs import field, frozen

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.labels import scope_meant, type_meant
from ctx_runtime.memory.recall import MemoryQuery, recall
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Strict
from ctx_runtime.model.memory import MEMORY_CLASSES, Memory, type_of
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import TURN_PREFIX, Turn
from ctx_runtime.operations.table import operation
from ctx_runtime.search.engine import Mode
from ctx_runtime.search.hits import CLEAR_MATCH
from ctx_runtime.sessions.turn_search import TurnQuery, search_turns
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns, turns_out_of_reach
from ctx_runtime.text.strings import cut

_TURN_CHARS = 400
_TURNS_FOUND = 2
# Looking for supporting turns is a search for each hit, so only the best hits get one.
_HITS_SEARCHED_FOR = 5
_NO_TURNS = "the supporting turns need the service, which is out of reach; see `ctx runtime status`"


@frozen(kw_only=True)
class AskRecall(Strict):
    query: str = field(validator=not_blank)
    limit: int = field(default=10, validator=not_negative)
    type: str | None = None
    scope: str | None = None
    # A turn, session or agent whose Memory is wanted too, besides the caller's own.
    scope_id: str | None = None
    tags: tuple[str, ...] = ()


@frozen(kw_only=True)
class Support:
    id: str
    session: str
    at: str
    role: str
    text: str
    # The Memory names this turn. Otherwise it was found by the Memory's words.
    cited: bool


@frozen(kw_only=True)
class Recalled:
    id: str
    type: str
    text: str
    score: float
    why: str
    record: Memory
    turns: tuple[Support, ...]


@frozen(kw_only=True)
class Recollection:
    query: str
    mode: Mode
    hits: tuple[Recalled, ...]
    notice: str | None = field(default=None, metadata=OPTIONAL)


@operation("memory.recall", "read", prefers_index=True)
def recall_memory(store: Reader, caller: Caller, request: AskRecall) -> Recollection:
    """Find Memory that is in force, the project's and the user's, with the turns that support it."""
    memories = Memories(store, caller, scope_id=request.scope_id)
    wanted = type_meant(memories, request.type)
    kinds = ["deadend" if wanted == "deadend" else "knowledge"] if wanted else MEMORY_CLASSES
    query = MemoryQuery(
        text=request.query,
        limits=dict.fromkeys(kinds, request.limit),
        total=request.limit,
        knowledge_kinds=(wanted,) if wanted else None,
        scope=scope_meant(memories, request.scope),
        scope_id=request.scope_id,
        tags=request.tags,
        looked_up=True,
    )
    found = recall(store, caller, query)
    hits = tuple(
        Recalled(
            id=hit.memory.key,
            type=type_of(hit.memory),
            text=hit.memory.text,
            score=hit.score,
            why=hit.why,
            record=hit.memory,
            turns=_support(store, caller, hit.memory, search=place < _HITS_SEARCHED_FOR),
        )
        for place, hit in enumerate(found.hits)
    )
    notice = _NO_TURNS if hits and turns_out_of_reach(store) else found.notice
    return Recollection(query=request.query, mode=found.mode, hits=hits, notice=notice)


def _support(store: Reader, caller: Caller, memory: Memory, *, search: bool) -> tuple[Support, ...]:
    turns = Turns(store)
    if not turns.any():
        return ()
    named = (*memory.source_turn_ids, *(entry for entry in memory.evidence if entry.startswith(TURN_PREFIX)))
    if (cited := list(filter(None, map(turns.find, dict.fromkeys(named))))) or not search:
        return tuple(_shown(turn, cited=True) for turn in cited)
    found = search_turns(store, caller, TurnQuery(text=memory.text, limit=_TURNS_FOUND, mode="lexical"))
    return tuple(
        _shown(hit.turn, cited=False) for hit in found.hits if hit.explanation.relevance >= CLEAR_MATCH
    )


def _shown(turn: Turn, *, cited: bool) -> Support:
    text = cut(turn.searched, _TURN_CHARS)
    return Support(id=turn.turn_id, session=turn.session, at=turn.at, role=turn.role, text=text, cited=cited)
