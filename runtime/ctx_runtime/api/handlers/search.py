"""Search in two steps, to save tokens: `search` gives short previews, and `get` one whole record."""

from collections.abc import Iterator
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.api.lookup import look_up
from ctx_runtime.base.errors import NotFound, Unavailable
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.recall import MemoryHit, MemoryQuery, RecallResult, recall
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Json, Strict, to_json
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import TURN_PREFIX
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.search.engine import Mode
from ctx_runtime.search.hits import CLEAR_MATCH, HitExplanation
from ctx_runtime.sessions.events import searched
from ctx_runtime.sessions.turn_search import TurnHit, TurnQuery, search_turns
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns, turns_out_of_reach
from ctx_runtime.tasks.current import own_context
from ctx_runtime.text.dates import ALL_TIME, Span, span_of
from ctx_runtime.text.strings import chars, cut
from ctx_runtime.workspace.path_rules import PathRules

PREVIEW_CHARS = 160
# How many Memories are ranked before the dates are applied to them.
_DATED_POOL = 1000
_NO_TURNS = "turns need the service, which is out of reach; see `ctx runtime status`"


@frozen(kw_only=True)
class Search(Strict):
    query: str = field(validator=not_blank)
    k: int = field(default=10, validator=not_negative)
    mode: Mode = "fallback"
    explain: bool = False
    # Memory about these files ranks higher.
    paths: tuple[str, ...] = ()
    kind: Literal["all", "memory", "knowledge", "deadend", "turn"] = "all"
    # `current`, `all` or an id. Only turns belong to one conversation.
    session: str | None = field(default=None, validator=not_blank)
    # A turn, session or agent whose Memory is wanted too, besides the caller's own.
    scope_id: str | None = None
    since: str | None = None
    until: str | None = None

    @property
    def covers_turns(self) -> bool:
        return self.kind in ("all", "turn")

    @property
    def memory_kinds(self) -> list[str]:
        if self.kind == "all" and self.session not in (None, "all"):
            return []
        return [kind for kind in MEMORY_CLASSES if self.kind in ("all", "memory", kind)]

    def warnings(self) -> Iterator[str]:
        if self.session not in (None, "all") and not self.covers_turns:
            yield "`session` has no effect: only turns belong to a session"
        if self.paths and not self.memory_kinds:
            yield "`paths` has no effect on a search of turns"
        if self.scope_id and not self.memory_kinds:
            yield "`scopeId` has no effect on a search of turns"


@frozen(kw_only=True)
class SearchHit:
    id: str
    kind: str
    score: float
    preview: str
    # Of a turn.
    session: str | None = field(default=None, metadata=OPTIONAL)
    source_id: str | None = field(default=None, metadata=OPTIONAL)
    at: str | None = field(default=None, metadata=OPTIONAL)
    role: str | None = field(default=None, metadata=OPTIONAL)
    speaker: str | None = field(default=None, metadata=OPTIONAL)
    review_needed: ReviewNeeded | None = field(default=None, metadata=OPTIONAL)
    explain: HitExplanation | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class SearchResult:
    layer: Literal["L0"] = "L0"
    mode: Mode
    hits: tuple[SearchHit, ...]
    # Why `mode` is less than was asked for.
    notice: str | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class Get(Strict):
    id: str = field(validator=not_blank)
    # Only this many characters of the text, and not the record.
    head: int | None = field(default=None, validator=not_negative)


@frozen(kw_only=True)
class Whole:
    layer: Literal["L2"] = "L2"
    id: str
    kind: str
    text: str
    truncated: bool
    record: Json | None = field(default=None, metadata=OPTIONAL)


@operation("search.query", "read", prefers_index=True)
def search_all(store: Reader, caller: Caller, request: Search) -> HandlerResult[SearchResult]:
    """Find verified Memory and stored turns by their words or their meaning, as short previews with ids."""
    span, has_turns = span_of(request.since, request.until), Turns(store).any()
    recalled = _memory(store, caller, request, span)
    hits = [_shown(hit, request.explain) for hit in recalled.hits]
    result = SearchResult(mode=recalled.mode, hits=tuple(hits), notice=recalled.notice)
    if request.covers_turns and turns_out_of_reach(store):
        result = evolve(result, notice=_NO_TURNS)
    elif request.covers_turns and (has_turns or request.session):
        # A conversation says a thing many times, and must not crowd out the Memory that says it once.
        room = request.k - min(sum(hit.score >= CLEAR_MATCH for hit in hits), (request.k + 1) // 2)
        mode: Mode = "lexical" if request.mode == "legacy" else request.mode
        found = search_turns(
            store,
            caller,
            TurnQuery(text=request.query, limit=room, session=request.session, span=span, mode=mode),
        )
        hits += [_shown_turn(hit, request.explain) for hit in found.hits]
        result = evolve(result, hits=tuple(sorted(hits, key=lambda hit: -hit.score)[: request.k]))
        if not request.memory_kinds:
            result = evolve(result, mode=found.mode, notice=found.notice)
    return HandlerResult(result, [searched(caller, (hit.id for hit in result.hits))] if has_turns else ())


def _memory(store: Reader, caller: Caller, request: Search, span: Span) -> RecallResult:
    if not request.memory_kinds:
        return RecallResult((), (), {})
    context = own_context(store, caller)
    named = PathRules(caller.worktree).admit(request.paths, caller.cwd).kept if request.paths else ()
    wanted = request.k if span == ALL_TIME else max(request.k, _DATED_POOL)
    query = MemoryQuery(
        text=request.query,
        limits=dict.fromkeys(request.memory_kinds, wanted),
        total=wanted,
        files_in_play=(*named, *(store.state(context.current_snapshot_id).related_files if context else ())),
        recent_activity=True,
        mode=request.mode,
        distinct=request.mode != "legacy",
        exhaustive=True,
        scope_id=request.scope_id,
        looked_up=True,
        counted=False,
    )
    recalled = recall(store, caller, query)
    dated = [hit for hit in recalled.hits if span.since <= hit.memory.created_at <= span.until]
    return evolve(recalled, hits=tuple(dated[: request.k]))


@operation("search.get", "read", prefers_index=True)
def get(store: Reader, caller: Caller, request: Get) -> Whole:
    """Give the whole of any record: a Memory, turn, Note, Context, Snapshot, document, passage or Skill."""
    record_id = request.id.strip()
    memories = Memories(store, caller).for_lookup()
    if (found := look_up(memories, record_id)) is None:
        if record_id.startswith(TURN_PREFIX) and turns_out_of_reach(store):
            raise Unavailable(_NO_TURNS)
        raise NotFound(f"there is no record {record_id[:80]!r}; `ctx search` gives ids")
    kind, text = found.record.KIND, found.text
    shown = memories.flagged(found.record) if kind in MEMORY_CLASSES else found.record
    record = to_json(shown) | (found.derived or {})
    if request.head is None or chars(text) <= request.head:
        return Whole(id=record_id, kind=kind, text=text, truncated=False, record=record)
    return Whole(id=record_id, kind=kind, text=cut(text, request.head), truncated=True)


def _shown(hit: MemoryHit, explain: bool) -> SearchHit:
    return SearchHit(
        id=hit.memory.key,
        kind=hit.memory.KIND,
        score=hit.score,
        preview=_preview(hit.memory.text, hit.matched_terms),
        review_needed=hit.memory.review_needed,
        explain=hit.explanation if explain else None,
    )


def _shown_turn(hit: TurnHit, explain: bool) -> SearchHit:
    turn = hit.turn
    return SearchHit(
        id=turn.turn_id,
        kind="turn",
        score=hit.score,
        preview=_preview(turn.searched, hit.explanation.matched_terms),
        session=turn.session,
        source_id=turn.source_id,
        at=turn.at,
        role=turn.role,
        speaker=turn.speaker,
        explain=hit.explanation if explain else None,
    )


def _preview(text: str, words: tuple[str, ...]) -> str:
    """The start of the text, or, if no matched word is there, the place where the first one is."""
    line = " ".join(text.split())
    lowered = line.lower()
    first = min((at for word in words if (at := lowered.find(word)) >= 0), default=0)
    if first > PREVIEW_CHARS - 20:
        line = "…" + line[line.find(" ", first - 40, first) + 1 or first - 20 :]
    return cut(line, PREVIEW_CHARS)
