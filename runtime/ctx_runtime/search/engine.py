"""Search the index and return ranked hits. Memory, turns, passages and Skills are all found through here.

Keyword (BM25) and vector scores are computed for each partition, then fused by weight. Vectors are used only
when the embedding model is loaded; otherwise the search is by keywords alone, and the result says so. Hits
are ids. The feature that asked loads them, hides what its caller may not see, and may reorder them by what
only it knows. Whether a hit is good enough to give unasked is decided in `gate.py`, not here.
"""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Literal

from attrs import evolve, frozen

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import SEMANTIC
from ctx_runtime.model.kinds import searched_texts
from ctx_runtime.model.memory import Deadend, Knowledge, Memory
from ctx_runtime.search.fusion import CROWD, fuse
from ctx_runtime.search.hits import CLEAR_MATCH, Scored
from ctx_runtime.search.keywords import Match, Ranking, rank
from ctx_runtime.search.query_terms import signal
from ctx_runtime.search.subset import CorpusSubset
from ctx_runtime.store.index.corpus import PartitionSize
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import stores_seen_from

# `fallback` is `hybrid` that will not wait for a model. `legacy` scans verified Memory for a substring.
Mode = Literal["fallback", "lexical", "vector", "hybrid", "legacy"]

# Fusion can lift a text that neither ranking has at its top, so each must offer at least this many.
FUSED_POOL = 3 * CROWD


@frozen
class SearchRanking:
    scored: Sequence[Scored]
    # How many more texts hold one of the query's words.
    unseen: int
    # The means that was really used, and why, if it is less than was asked for.
    mode: Mode
    notice: str | None = None


@frozen(kw_only=True)
class SearchQuery:
    text: str
    partitions: Sequence[str]
    limit: int
    mode: Mode = "fallback"
    # Only the texts with these keys in the corpus are ranked by keywords.
    keys: Collection[int] | None = None
    with_user_store: bool = False


def search(store: Reader, query: SearchQuery) -> SearchRanking:
    """The best texts, best first. If the model fails or is slow, keywords answer."""
    own = _by_substring(store, query) if query.mode == "legacy" else _by_relevance(store, query)
    if not query.with_user_store or len(stores := stores_seen_from(store)) == 1:
        return own
    # The user's store has no vectors here, but relevance has one scale in every store.
    mode: Mode = "legacy" if query.mode == "legacy" else "lexical"
    users = search(stores[1], evolve(query, mode=mode, with_user_store=False))
    if not users.scored:
        return own
    entries = {entry.record_id: entry for entry in (*users.scored, *own.scored)}
    scored = sorted(entries.values(), key=lambda entry: -entry.relevance)
    return evolve(own, scored=scored, unseen=own.unseen + users.unseen)


def searched_size(stores: Sequence[Reader], partitions: Sequence[str]) -> PartitionSize:
    """These partitions of these stores, taken together."""
    sizes = [store.corpus.size(partition) for store in stores for partition in partitions]
    return PartitionSize(sum(size.texts for size in sizes), sum(size.length for size in sizes))


def _by_relevance(store: Reader, query: SearchQuery) -> SearchRanking:
    text, mode = query.text, query.mode
    vectors = store.project.meaning if mode != "lexical" and text.strip() else None
    pool = max(query.limit, FUSED_POOL) if vectors else query.limit
    corpus = store.corpus if query.keys is None else CorpusSubset(store.corpus, query.keys)
    keywords = rank(corpus, text, query.partitions, pool)
    similarities: dict[str, float] = {}
    used: Mode = "lexical"
    notice = None
    if vectors:
        also = [match.record_id for match in keywords.matches if mode != "vector"]
        try:
            similarities = vectors.similarities(
                signal(text), query.partitions, pool, also, wait=mode != "fallback"
            )
            used = "vector" if mode == "vector" else "hybrid"
        except Unavailable as error:
            notice = str(error)
    elif mode != "lexical" and store.settings[SEMANTIC]:
        notice = "the vectors are not loaded; `ctx model status` says more"
    elif mode in ("vector", "hybrid"):
        notice = "semantic recall is off; `ctx model install` turns it on"
    if used == "vector":
        keywords = Ranking((), 0)
    scored = fuse(keywords.matches, similarities)[: query.limit]
    return SearchRanking(
        scored, keywords.total - sum(entry.match is not None for entry in scored), used, notice
    )


def _by_substring(store: Reader, query: SearchQuery) -> SearchRanking:
    """The newest of each kind that hold the query as it stands, in any case."""
    needle = query.text.strip().casefold()

    def holds_it(memory: Memory) -> bool:
        return any(needle in text.casefold() for text in searched_texts(memory).values())

    classes: tuple[type[Memory], ...] = (Knowledge, Deadend)
    verified = (store.unfiltered_records(cls, "verified", newest_first=True) for cls in classes)
    found = (memory.key for of_kind in verified for memory in islice(filter(holds_it, of_kind), query.limit))
    return SearchRanking(
        [Scored(key, CLEAR_MATCH, Match(key, 1, (needle,), 1), None) for key in found], 0, "legacy"
    )
