"""How alike a query and a text are in their terms, on one scale for any length of either and any store.

BM25 adds up matches, so a long query scores high against everything. This is a TF-IDF cosine instead: the
weight of the shared terms, divided by the norms of query and text. Terms that the store lacks count in the
query's norm, which is what marks a prompt about something else. A true cosine is too hard on a long prompt
whose subject is one line of it, so the norms have exponents below 1 and the first line weighs more.

It needs all of a text's terms, and so is computed only for the few best hits of BM25. The constants were
fitted together on the development sets, and the gate's weights depend on them: refit those after a change.
"""

import math
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from ctx_runtime.search.hits import Scored
from ctx_runtime.search.keywords import TermStatistics, rarity
from ctx_runtime.search.query_terms import first_line_terms, read, terms_in_order, usual_weight
from ctx_runtime.text.glossary import is_idea

_BELOW_FIRST_LINE = 0.43
# A text names its subject early. The weight of a term falls by this exponent from its start to its end.
_LATE = 0.55
_IN_A_PHRASE = 1.22
# One shared word is often a coincidence, so the strongest gives up this share.
_COINCIDENCE = 0.35
# Added to the query's squared norm, so that "ok, do it" is not wholly matched by a text that says "ok".
_PRIOR = 0.6


class TermSimilarity(NamedTuple):
    # About 0.15 by chance, 0.3 for a text on the query's topic, and 0.8 for one that repeats it.
    value: float = 0
    # How many of the query's terms the text has only under another name.
    synonyms: int = 0


def term_similarities(query: str, entries: Sequence[Scored]) -> Iterator[TermSimilarity]:
    """One for each entry. A hit that was found by its vector alone has 0."""
    vectors: dict[int, _QueryVector] = {}
    for entry in entries:
        if not (entry.match and (statistics := entry.match.statistics)):
            yield TermSimilarity()
            continue
        if id(statistics) not in vectors:
            vectors[id(statistics)] = _QueryVector(query, statistics)
        yield vectors[id(statistics)].similarity_to(entry.match.terms)


class _QueryVector:
    """The query's squared term weights, given the statistics of one partition."""

    def __init__(self, query: str, statistics: TermStatistics) -> None:
        texts, frequencies = statistics
        asked, in_order, opening = read(query), terms_in_order(query), first_line_terms(query)
        rarest, mentions = rarity(1, texts), Counter(in_order)
        self._idf = {term: rarity(count, texts) / rarest for term, count in frequencies.items()}
        self._weights = {
            term: math.sqrt(min(weight, 1) * _damped(mentions.get(term, 1)))
            * self._idf.get(term, 1) ** 0.8
            * (1 if term in opening else _BELOW_FIRST_LINE)
            for term, _, weight, _ in asked
        }
        self._ideas = [(term.term, idea) for term in asked for idea in term.ideas if idea in frequencies]
        self._neighbours = {*pairwise(in_order), *pairwise(reversed(in_order))}
        self._norm = (sum(self._weights.values()) + _PRIOR) ** 0.42

    def similarity_to(self, indexed: Sequence[str]) -> TermSimilarity:
        counts = Counter(indexed)
        # Each of the query's terms that the text has, and the term or idea by which it has it.
        shared = {term: term for term in counts.keys() & self._weights.keys()}
        literal = len(shared)
        in_phrases = self._in_phrases(indexed, shared) if literal > 1 else ()
        for term, idea in self._ideas:
            if idea in counts:
                shared.setdefault(term, idea)
        gains = [
            self._weights[term]
            * self._idf[held] ** 0.7
            * _damped(counts[held]) ** 0.6
            * math.exp(-_LATE * indexed.index(held) / len(indexed))
            * (_IN_A_PHRASE if term in in_phrases else 1)
            for term, held in shared.items()
        ]
        length = math.hypot(*map(mul, map(_weight_in_a_text, counts), map(_damped, counts.values())))
        # An exact sum, so that the order of a set cannot change the result.
        product = math.fsum(gains) - _COINCIDENCE * max(gains, default=0)
        return TermSimilarity((product / self._norm / max(length, 1) ** 0.75) ** 0.66, len(shared) - literal)

    def _in_phrases(self, indexed: Sequence[str], shared: Container[str]) -> set[str]:
        """The terms that are neighbours in the query, and in the text have at most one word between them."""
        own = filter(_weight_in_a_text, indexed)
        places = [(place, term) for place, term in enumerate(own) if term in shared]
        return {
            term
            for (here, one), (there, other) in pairwise(places)
            if there - here <= 2 and (one, other) in self._neighbours
            for term in (one, other)
        }


@lru_cache(maxsize=8192)
def _weight_in_a_text(term: str) -> float:
    """An idea stands beside the word that names it, and adds nothing to a text's length."""
    return 0 if is_idea(term) else usual_weight(term)


@lru_cache(maxsize=64)
def _damped(count: int) -> float:
    return 1 + math.log(count)
