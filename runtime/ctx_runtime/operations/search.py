"""Finding things in steps: short previews first, then one whole record."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.compiler.task import load_task
from ctx_runtime.errors import NotFound
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.context import Context, Note, Snapshot
from ctx_runtime.model.convert import OPTIONAL, Json, Strict, to_json
from ctx_runtime.model.evidence import ReviewNeeded
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.model.text import chars, cut
from ctx_runtime.operations.table import operation
from ctx_runtime.recall.engine import Explanation, Hit, Query, recall
from ctx_runtime.recall.ranking import Mode
from ctx_runtime.store.reader import Reader
from ctx_runtime.workspace.evidence import Evidence
from ctx_runtime.workspace.path_rules import PathRules

PREVIEW_CHARS = 160


@frozen(kw_only=True)
class Search(Strict):
    query: str = field(validator=not_blank)
    k: int = field(default=10, validator=not_negative)
    mode: Mode = "fallback"
    explain: bool = False
    # Memory about these files ranks higher.
    paths: tuple[str, ...] = ()


@frozen(kw_only=True)
class SearchHit:
    id: str
    kind: str
    score: float
    preview: str
    review_needed: ReviewNeeded | None = field(default=None, metadata=OPTIONAL)
    explain: Explanation | None = field(default=None, metadata=OPTIONAL)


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


@operation("search.query", "read")
def search(store: Reader, caller: Caller, request: Search) -> SearchResult:
    """Find verified Memory by its words or its meaning, as short previews with ids."""
    task = load_task(store, caller, None)
    named = PathRules(caller.worktree).admit(request.paths, caller.cwd).kept if request.paths else ()
    query = Query(
        text=request.query,
        limits=dict.fromkeys(MEMORY_CLASSES, request.k),
        total=request.k,
        files_in_play=(*named, *(task.state.related_files if task else ())),
        recent_activity=True,
        mode=request.mode,
        distinct=request.mode != "legacy",
        exhaustive=True,
    )
    recalled = recall(store, caller, query)
    hits = tuple(_shown(hit, request.explain) for hit in recalled.hits)
    return SearchResult(mode=recalled.mode, hits=hits, notice=recalled.notice)


@operation("search.get", "read")
def get(store: Reader, caller: Caller, request: Get) -> Whole:
    """Give the whole of a Memory, Note, Context or Snapshot."""
    record_id = request.id.strip()
    kind, text, record = _find(store, caller, record_id)
    if request.head is None or chars(text) <= request.head:
        return Whole(id=record_id, kind=kind, text=text, truncated=False, record=record)
    return Whole(id=record_id, kind=kind, text=cut(text, request.head), truncated=True)


def _shown(hit: Hit, explain: bool) -> SearchHit:
    return SearchHit(
        id=hit.memory.key,
        kind=hit.memory.KIND,
        score=hit.score,
        preview=_preview(hit.memory.text, hit.matched_terms),
        review_needed=hit.memory.review_needed,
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


def _find(store: Reader, caller: Caller, record_id: str) -> tuple[str, str, Json]:
    if memory := store.memory(record_id):
        return memory.KIND, memory.text, to_json(Evidence(caller.worktree).flagged(memory, caller.branch))
    if note := store.find(Note, record_id):
        return note.KIND, note.message, to_json(note)
    if context := store.find(Context, record_id):
        state = store.state(context.current_snapshot_id)
        text = "\n".join(filter(None, (context.title, state.progress_summary)))
        return context.KIND, text, to_json(context) | {"state": to_json(state)}
    if snapshot := store.find(Snapshot, record_id):
        state = store.state(record_id)
        return snapshot.KIND, state.progress_summary, to_json(snapshot) | {"state": to_json(state)}
    raise NotFound(f"there is no record {record_id[:80]!r}; `ctx search` gives ids")
