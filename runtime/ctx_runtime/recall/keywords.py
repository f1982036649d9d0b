"""BM25 over a corpus, pruned so that its cost follows the query's rare words and not the store's size.

A first pass reads the postings of the rarest terms, up to a budget, and keeps a pool of the best texts. A
second scores the pool exactly, with every term. Nothing depends on keys, so every corpus gives one ranking.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from ctx_runtime.recall.corpus import LENGTH_MASK, Corpus
from ctx_runtime.recall.terms import is_unspaced, words

_K1 = 0.9
_B = 0.4
_SPARE_POOL = 30
_MOST_TERMS = 64


class Match(NamedTuple):
    record_id: str
    score: float
    matched_terms: tuple[str, ...]


class Ranking(NamedTuple):
    """`total` counts the texts that match. Where common words were pruned it is a lower bound."""

    matches: tuple[Match, ...]
    total: int


def rank(corpus: Corpus, query: str, shelves: Sequence[str], limit: int) -> Ranking:
    """The best `limit` texts that hold any of the query's terms, best first."""
    asked: dict[str, str] = {}
    for term, word in words(query):
        asked.setdefault(term, word)
    rankings = [_rank_shelf(corpus, asked, shelf, limit) for shelf in dict.fromkeys(shelves)]
    matches = sorted((m for r in rankings for m in r.matches), key=lambda m: (-m.score, m.record_id))
    return Ranking(tuple(matches[:limit]), sum(ranking.total for ranking in rankings))


def _rank_shelf(corpus: Corpus, asked: dict[str, str], shelf: str, limit: int) -> Ranking:
    size = corpus.size(shelf)
    frequencies = corpus.frequencies(shelf, asked) if size.texts and asked else {}
    if not frequencies:
        return Ranking((), 0)
    rarest = sorted(frequencies, key=lambda term: (frequencies[term], term))[:_MOST_TERMS]
    weights = {
        term: math.log(1 + (size.texts - frequencies[term] + 0.5) / (frequencies[term] + 0.5))
        * (0.3 if len(term) == 1 and is_unspaced(term) else 1)
        for term in rarest
    }
    base, slope = _K1 * (1 - _B), _K1 * _B * size.texts / size.length
    budget = 2000 + size.texts // 5
    sums: dict[int, float] = {}
    for term in rarest:
        budget -= frequencies[term]
        if budget < 0 and len(sums) >= limit:
            break
        for repeated, weight in ((False, weights[term]), (True, weights[term] * 0.31)):
            for posting in corpus.postings(shelf, term, repeated=repeated):
                sums[posting] = sums.get(posting, 0.0) + weight
    rough = {p: total / (1 + base + slope * (p & LENGTH_MASK)) for p, total in sums.items()}
    matches = []
    for posting, record_id, counts in corpus.count(shelf, _best(corpus, rough, limit + _SPARE_POOL), weights):
        damping = base + slope * (posting & LENGTH_MASK)
        held = [term for term in asked if term in counts]
        score = sum(weights[term] * counts[term] * (_K1 + 1) / (counts[term] + damping) for term in held)
        matches.append(Match(record_id, score, tuple(dict.fromkeys(asked[term] for term in held))))
    return Ranking(tuple(matches), max(len(sums), *frequencies.values()))


def _best(corpus: Corpus, scores: dict[int, float], count: int) -> list[int]:
    if len(scores) <= count:
        return list(scores)
    cut = heapq.nlargest(count, scores.values())[-1]
    above = [posting for posting, score in scores.items() if score > cut]
    tied = [posting for posting, score in scores.items() if score == cut]
    return above + corpus.first_by_id(tied, count - len(above))
