"""Search in two steps, to save tokens: `search` gives short previews, and `get` one whole record."""

from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, field, frozen

from ctx_runtime.api.lookup import look_up
from ctx_runtime.api.search_hits import (
    MOST_DIGESTS,
    SearchHit,
    SearchKind,
    merged,
    of_digest,
    of_memory,
    of_passage,
    of_turn,
)
from ctx_runtime.base.errors import NotFound, Unavailable
from ctx_runtime.library import catalogue
from ctx_runtime.library.citations import citations_of, rank_passages
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.recall import MemoryQuery, RecallResult, recall
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import OPTIONAL, Json, Strict, to_json
from ctx_runtime.model.library import DocumentSource
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.turn import DIGEST_PREFIX, TURN_PREFIX
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.search.engine import Mode
from ctx_runtime.search.hits import Scored
from ctx_runtime.sessions.digest import read_exchange
from ctx_runtime.sessions.digest_search import best_requests
from ctx_runtime.sessions.events import searched
from ctx_runtime.sessions.turn_search import TurnHit, TurnQuery, search_turns, session_meant
from ctx_runtime.store.index.digest_turns import DigestTurns
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns, turns_out_of_reach
from ctx_runtime.tasks.current import own_context
from ctx_runtime.text.dates import ALL_TIME, Span, span_of
from ctx_runtime.text.strings import chars, cut
from ctx_runtime.text.typed_times import minute_warnings
from ctx_runtime.workspace.path_rules import PathRules

# How many Memories are ranked before the dates are applied to them.
_DATED_POOL = 1000
# How many turns help to order the digests, however few hits are wanted.
_TURNS_FOR_DIGESTS = 10
_NO_TURNS = "turns need the service, which is out of reach; see `ctx runtime status`"


@frozen(kw_only=True)
class Search(Strict):
    query: str = field(validator=not_blank)
    k: int = field(default=10, validator=not_negative)
    mode: Mode = "fallback"
    explain: bool = False
    # Memory about these files ranks higher.
    paths: tuple[str, ...] = ()
    kind: SearchKind = "all"
    # `current`, `all` or an id. It narrows a search of all kinds to that conversation's turns.
    session: str | None = field(default=None, validator=not_blank)
    # A turn, session or agent whose Memory is wanted too, besides the caller's own.
    scope_id: str | None = None
    since: str | None = None
    until: str | None = None

    @property
    def names_session(self) -> bool:
        return self.session not in (None, "all")

    def covers(self, kind: SearchKind) -> bool:
        return self.kind == kind or (self.kind == "all" and (kind == "turn" or not self.names_session))

    @property
    def covers_sessions(self) -> bool:
        return self.covers("turn") or self.covers("digest")

    @property
    def memory_kinds(self) -> list[str]:
        if self.kind == "all" and self.names_session:
            return []
        return [kind for kind in MEMORY_CLASSES if self.kind in ("all", "memory", kind)]

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.since, self.until)
        if self.names_session and not self.covers_sessions:
            yield "`session` has no effect: only turns belong to a session"
        kind = "turn" if self.kind == "all" else self.kind
        if self.paths and not self.memory_kinds:
            yield f"`paths` has no effect on a search of {kind}s"
        if self.scope_id and not self.memory_kinds:
            yield f"`scopeId` has no effect on a search of {kind}s"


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
    """Find verified Memory, digests, turns and documents, as short previews with ids and kinds."""
    span, has_turns = span_of(request.since, request.until, caller.local_now), Turns(store).any()
    recalled = _memory(store, caller, request, span)
    mode, notice = recalled.mode, recalled.notice
    # The substring scan is for Memory alone.
    ranked = evolve(request, mode="lexical") if request.mode == "legacy" else request
    digests: list[SearchHit] = []
    passages: list[SearchHit] = []
    turns: list[SearchHit] = []
    if request.covers("document") and (sources := catalogue.sources(store)):
        ranking = rank_passages(store, request.query, sources, request.k, ranked.mode)
        passages = _passages(store, ranking.scored, sources, request.k, span)
        mode, notice = (mode, notice) if request.memory_kinds else (ranking.mode, ranking.notice)
    if request.covers_sessions and turns_out_of_reach(store):
        notice = _NO_TURNS
    elif request.covers_sessions and (has_turns or request.session):
        limit = max(request.k, _TURNS_FOR_DIGESTS)
        query = TurnQuery(
            text=request.query, limit=limit, session=request.session, span=span, mode=ranked.mode
        )
        found = search_turns(store, caller, query)
        turns = list(map(of_turn, found.hits[: request.k])) if request.covers("turn") else []
        digests = _digests(store, caller, request, span, found.hits) if request.covers("digest") else []
        mode, notice = (mode, notice) if request.memory_kinds else (found.mode, found.notice)
    hits = merged(list(map(of_memory, recalled.hits)), digests, passages, turns, request.k)
    shown = tuple(hit if request.explain else evolve(hit, explain=None) for hit in hits)
    # The pack lists the Memory and the turns that the latest search found. A look in the panel is no
    # part of any conversation.
    listed = (hit.id for hit in hits if hit.kind not in ("digest", "document"))
    traces = [searched(caller, listed)] if has_turns and caller.channel != "panel" else []
    return HandlerResult(SearchResult(mode=mode, hits=shown, notice=notice), traces)


def _digests(
    store: Reader, caller: Caller, request: Search, span: Span, turn_hits: Sequence[TurnHit]
) -> list[SearchHit]:
    turns, session = Turns(store), None
    if request.names_session and not (session := session_meant(turns, caller, str(request.session))):
        return []
    keys = DigestTurns(store).keys(session, *span) if session or span != ALL_TIME else None
    hits = best_requests(store, request.query, keys, turn_hits)
    if request.kind == "all":
        # The caller knows its own conversation in brief, and can only want a turn of it.
        hits = [hit for hit in hits if hit.session != caller.session][:MOST_DIGESTS]
    return [
        of_digest(hit, exchange, turns.require(exchange.turn_id))
        for hit in hits[: request.k]
        if (exchange := read_exchange(store, hit.entry.record_id))
    ]


def _passages(
    store: Reader, entries: Sequence[Scored], sources: Sequence[DocumentSource], k: int, span: Span
) -> list[SearchHit]:
    by_id = {entry.record_id: entry for entry in entries}
    citations = citations_of(store, entries, sources, k if span == ALL_TIME else len(entries))
    return [
        of_passage(citation, by_id[citation.passage_id])
        for citation in citations
        if span.since <= citation.imported_at <= span.until
    ]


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
    """Give the whole of any record: Memory, digest, turn, Note, Context, Snapshot, document or Skill."""
    record_id = request.id.strip()
    memories = Memories(store, caller).for_lookup()
    if (found := look_up(memories, record_id)) is None:
        if record_id.startswith((TURN_PREFIX, DIGEST_PREFIX)) and turns_out_of_reach(store):
            raise Unavailable(_NO_TURNS)
        raise NotFound(f"there is no record {record_id[:80]!r}; `ctx search` gives ids")
    kind, text = found.record.KIND, found.text
    shown = memories.flagged(found.record) if kind in MEMORY_CLASSES else found.record
    record = to_json(shown) | (found.derived or {})
    if request.head is None or chars(text) <= request.head:
        return Whole(id=record_id, kind=kind, text=text, truncated=False, record=record)
    return Whole(id=record_id, kind=kind, text=cut(text, request.head), truncated=True)
