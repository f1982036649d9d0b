"""Search knowledge bases. `search.engine` ranks; this adds each passage's document and lines."""

from collections.abc import Sequence
from functools import cache, partial

from attrs import frozen

from ctx_runtime.model.kinds import source_partition
from ctx_runtime.model.library import Document, DocumentSource, Passage
from ctx_runtime.search.engine import Mode, SearchQuery, SearchRanking, search
from ctx_runtime.search.hits import Scored
from ctx_runtime.store.index.reader import Reader

_LEAST_POOL = 40


@frozen(kw_only=True)
class Citation:
    passage_id: str
    document_id: str
    source: str
    document: str
    headings: tuple[str, ...]
    first_line: int
    last_line: int
    text: str
    score: float
    matched_terms: tuple[str, ...]
    holds_secret: bool
    imported_at: str


@frozen
class Citations:
    hits: tuple[Citation, ...]
    ranked_by: Mode
    notice: str | None = None


def cite(store: Reader, text: str, sources: Sequence[DocumentSource], limit: int) -> Citations:
    """The best passage of each section, best first."""
    ranking = rank_passages(store, text, sources, limit)
    return Citations(citations_of(store, ranking.scored, sources, limit), ranking.mode, ranking.notice)


def rank_passages(
    store: Reader, text: str, sources: Sequence[DocumentSource], limit: int, mode: Mode = "fallback"
) -> SearchRanking:
    """Enough of them for `limit` citations."""
    partitions = [source_partition(source.source_id) for source in sources]
    pool = max(_LEAST_POOL, 4 * limit)
    return search(store, SearchQuery(text=text, partitions=partitions, limit=pool, mode=mode))


def citations_of(
    store: Reader, entries: Sequence[Scored], sources: Sequence[DocumentSource], limit: int
) -> tuple[Citation, ...]:
    """Of the passages that these entries name, the first of each section."""
    names = {source.source_id: source.name for source in sources}
    document_of = cache(partial(store.find, Document))
    hits: dict[object, Citation] = {}
    for entry in entries:
        if len(hits) == limit:
            break
        passage = store.find(Passage, entry.record_id)
        if not passage or not (document := document_of(passage.document_id)):
            continue
        # After a merge, passages of the losing import may remain, with no placement in the document.
        place = next((p for p in document.placements if p.passage_id == passage.key), None)
        section = (document.key, passage.headings or passage.key)
        if place and section not in hits:
            hits[section] = Citation(
                passage_id=passage.key,
                document_id=document.key,
                source=names[passage.source_id],
                document=document.name,
                headings=passage.headings,
                first_line=place.first_line,
                last_line=place.last_line,
                text=passage.text,
                score=round(entry.relevance, 6),
                matched_terms=entry.matched_terms,
                holds_secret=document.holds_secret,
                imported_at=passage.updated_at,
            )
    return tuple(hits.values())
