"""BM25 over a corpus, pruned so that its cost follows the query's rare words and not the store's size.

Only the most telling terms, up to a budget of postings, bring in texts. The commoner ones add to the scores
of those texts and bring in none. Nothing depends on keys or their order, so every corpus gives one ranking.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import repeat, takewhile
from typing import NamedTuple

from ctx_runtime.search.query_terms import Asked, breadth, read
from ctx_runtime.store.index.corpus import LENGTH_MASK, Corpus, PartitionSize, Postings

_K1 = 0.6
_B = 0.4
# How much of a word's weight another name for its idea earns.
_SYNONYM = 0.85
_OPENING = 0.3
_MOST_TERMS = 96


class TermStatistics(NamedTuple):
    """How many texts a partition has, and how many of them hold each of a query's terms and ideas."""

    texts: int
    frequencies: Mapping[str, int]


class Match(NamedTuple):
    """`evidence` is the score on a scale that holds for any length of query and size of store.

    `literal` is about how many of the query's own words the text has, synonyms aside.
    """

    record_id: str
    score: float
    matched_terms: tuple[str, ...]
    evidence: float
    literal: float = 0
    # For reranking and the gate: the text's indexed terms in order, its length, and its partition's figures.
    terms: Sequence[str] = ()
    length: int = 0
    statistics: TermStatistics | None = None


class Ranking(NamedTuple):
    """`total` counts the texts that match. Where common words were pruned it is a lower bound."""

    matches: tuple[Match, ...]
    total: int


def rank(corpus: Corpus, query: str, partitions: Sequence[str], limit: int, *, prune: bool = True) -> Ranking:
    """The best `limit` texts that hold any of the query's terms, best first."""
    asked = read(query)
    rankings = [
        _rank_partition(corpus, asked, partition, limit, prune) for partition in dict.fromkeys(partitions)
    ]
    matches = sorted((m for r in rankings for m in r.matches), key=lambda m: (-m.score, m.record_id))
    return Ranking(tuple(matches[:limit]), sum(ranking.total for ranking in rankings))


class _Term(NamedTuple):
    weight: float
    word: str
    postings: Postings


def _rank_partition(
    corpus: Corpus, asked: Sequence[Asked], partition: str, limit: int, prune: bool
) -> Ranking:
    size = corpus.size(partition)
    names = {name for term in asked for name in (term.term, *term.ideas)}
    postings = corpus.postings(partition, names) if size.texts and limit > 0 else {}
    if not (wanted := _weigh(asked, postings, size)):
        return Ranking((), 0)
    statistics = TermStatistics(size.texts, {term: len(held.holders) for term, held in postings.items()})
    base, slope = _K1 * (1 - _B), _K1 * _B * size.texts / size.length
    budget = 600 + size.texts // 16 if prune else math.inf
    sums: dict[int, float] = {}
    for weight, _, (holders, repeats) in wanted.values():
        budget -= len(holders)
        added = {posting: sums[posting] + weight for posting in sums.keys() & holders} if sums else {}
        if budget >= 0 or len(sums) < limit:
            sums.update(zip(holders, repeat(weight)))
        sums.update(added)
        for posting, more in Counter(filter(sums.__contains__, repeats)).items() if repeats else ():
            damping = base + slope * (posting & LENGTH_MASK)
            sums[posting] += weight * more * damping / (1 + more + damping)
    # One rare word is the unit of evidence. A longer query has more chances to meet a text by accident, and
    # so has a larger store.
    unit = rarity(1, size.texts) * (4 + breadth(asked)) ** 0.35 * _crowding(size.texts)
    order = {word: place for place, word in enumerate(dict.fromkeys(term.word for term in asked))}
    asked_for = {term.term: term.weight for term in asked}
    all_asked = sum(asked_for.values())
    matches = []
    for posting, record_id, held in corpus.held(_best(corpus, sums, base, slope, limit)):
        length = posting & LENGTH_MASK
        damping = base + slope * length
        shares: dict[str, float] = {}
        opening = literal = 0.0
        for term in sorted(wanted.keys() & held):
            (weight, word, _), count = wanted[term], held.count(term)
            shares[word] = shares.get(word, 0) + weight * count * (_K1 + 1) / (count + damping)
            opening += weight * (3 * held.index(term) <= len(held))
            literal += asked_for.get(term, 0)
        score = sum(shares.values())
        # One shared word is often a coincidence, so the strongest counts for half, unless the text has
        # nearly all that was asked. A text names its subject in its first third, so words there count more.
        doubt = (1 - (literal / all_asked) ** 3) / 2
        evidence = (score - doubt * max(shares.values()) + _OPENING * opening) / unit
        named = _named(shares, order)
        matches.append(Match(record_id, score, named, evidence, literal, held, length, statistics))
    return Ranking(tuple(matches), max(len(sums), *(len(term.postings.holders) for term in wanted.values())))


def _weigh(asked: Sequence[Asked], held: Mapping[str, Postings], size: PartitionSize) -> dict[str, _Term]:
    """The terms and ideas that the partition holds, those that tell most for their cost first."""
    wanted: dict[str, _Term] = {}
    claims: dict[tuple[str, str], float] = {}
    for term, word, weight, ideas in asked:
        own = weight * rarity(len(held[term].holders), size.texts) if term in held else 0
        for idea in ideas:
            if idea in held:
                # A text with the word has its idea too, so the idea's share comes out of the word's weight.
                share = _SYNONYM * weight * rarity(len(held[idea].holders), size.texts) / len(ideas)
                claims[idea, word] = claims.get((idea, word), 0) + share
                own -= share
        if own > 0:
            wanted[term] = _Term(own, word, held[term])
    for (idea, word), share in claims.items():
        if idea not in wanted or share > wanted[idea].weight:
            wanted[idea] = _Term(share, word, held[idea])
    best = sorted(
        wanted, key=lambda term: (len(wanted[term].postings.holders) / wanted[term].weight ** 2, term)
    )
    return {term: wanted[term] for term in best[:_MOST_TERMS]}


def rarity(frequency: int, texts: int) -> float:
    # As if there were thirty more texts, none with the term: among a handful, every word would look common.
    return math.log((texts + 31) / (frequency + 0.5))


def _crowding(texts: int) -> float:
    if texts < 50:
        return 1 + 0.36 * math.log10(max(texts, 3) / 50)
    return 1 + 0.15 * math.log10(min(max(texts, 100), 20_000) / 100)


def _best(corpus: Corpus, sums: dict[int, float], base: float, slope: float, count: int) -> list[int]:
    if len(sums) <= count:
        return list(sums)

    def score_of(posting: int) -> float:
        return sums[posting] / (1 + base + slope * (posting & LENGTH_MASK))

    # Length only takes from a sum, so the largest sums show how small one can be and still get in.
    largest = sorted(sums, key=sums.__getitem__, reverse=True)
    least = min(map(score_of, largest[:count])) * (1 + base)
    close = {posting: score_of(posting) for posting in takewhile(lambda p: sums[p] >= least, largest)}
    cut = sorted(close.values())[-count]
    above = [posting for posting, score in close.items() if score > cut]
    tied = [posting for posting, score in close.items() if score == cut]
    room = count - len(above)
    return above + (tied if len(tied) == room else corpus.first_by_id(tied, room))


def _named(shares: dict[str, float], order: dict[str, int]) -> tuple[str, ...]:
    """The matched words in the query's order, without single characters that a matched word contains."""
    if "".join(shares).isascii():
        return tuple(sorted(shares, key=order.__getitem__))
    longer = "".join(word for word in shares if len(word) > 1 and not word.isascii())
    return tuple(
        sorted((word for word in shares if len(word) > 1 or word not in longer), key=order.__getitem__)
    )
