"""Put the best few hits in a better order than BM25 and its fusion give, using `term_similarity`.

Only the order changes. Each hit takes over the relevance of the place that it moves to, so relevance still
falls from first to last, and is still comparable with that of hits which were not reranked.
"""

import math
from collections.abc import Sequence

from ctx_runtime.search.hits import Scored
from ctx_runtime.search.term_similarity import term_similarities

SHORTLIST = 12


def rerank(query: str, entries: Sequence[Scored]) -> list[Scored]:
    """The entries come, and go, best first."""
    best = list(entries[:SHORTLIST])
    keys = {
        entry.record_id: -_key(entry, terms.value)
        for entry, terms in zip(best, term_similarities(query, best), strict=True)
    }
    # Hits with a vector and hits without are on two scales, so each kind keeps the places that it has.
    ordered = sorted(best, key=lambda entry: keys[entry.record_id])
    queues = {
        bare: iter([entry for entry in ordered if (entry.similarity is None) == bare])
        for bare in (True, False)
    }
    return [*in_order([next(queues[entry.similarity is None]) for entry in best]), *entries[SHORTLIST:]]


def in_order(entries: Sequence[Scored]) -> list[Scored]:
    """The entries as they stand, with their relevances dealt out again from the highest down."""
    relevances = sorted((entry.relevance for entry in entries), reverse=True)
    return [entry._replace(relevance=value) for entry, value in zip(entries, relevances, strict=True)]


def combined(term_similarity: float, similarity: float) -> float:
    """Terms and meaning as one score. Meaning decides while few terms are shared, and terms when many are."""
    return similarity + 4 * term_similarity + 20 * term_similarity**2


def _key(entry: Scored, term_similarity: float) -> float:
    if entry.similarity is None:
        return 13 * term_similarity + math.log(max(entry.relevance, 0.2))
    return combined(term_similarity, entry.similarity)
