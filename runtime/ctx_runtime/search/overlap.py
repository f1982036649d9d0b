"""Find the texts that hold most of a set of words, without ranking the store.

Every write of a Memory looks for duplicates, and a ranked search costs three times a whole write. A text that
has most of the words has some of the likeliest rare ones, so only those few are looked up.
"""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from ctx_runtime.store.index.corpus import LENGTH_MASK
from ctx_runtime.store.index.reader import Reader

_PROBES = 6
_RARE = 200
_COMMON = 2000
_HELD = 0.4
_LOOKED_AT = 4


def _holders(store: Reader, partition: str, probes: list[str]) -> list[int]:
    lists = sorted((found.holders for found in store.corpus.postings(partition, probes).values()), key=len)
    if not lists:
        return []
    pool = set(chain.from_iterable(held for held in lists if len(held) <= _RARE))
    if not pool and len(lists) == len(probes):
        # There may be a twin, though none of its words is rare.
        pool = set(heapq.nlargest(_RARE, set(lists[0]).intersection(*lists[1:])))
    pool = pool or set(lists[0][-_RARE:])
    # A word that very many texts hold tells nothing, and is taken as held.
    votes = Counter(
        chain.from_iterable(pool if len(held) > _COMMON else pool.intersection(held) for held in lists)
    )
    # Of equals, the shortest texts and then the newest.
    best = sorted(
        (-n, posting & LENGTH_MASK, -posting) for posting, n in votes.items() if 3 * n > len(probes)
    )
    return [-p for place, (n, _, p) in enumerate(best[:_RARE]) if place < _LOOKED_AT or -n == len(probes)]


def holding_most_of(store: Reader, wanted: set[str], partitions: Sequence[str]) -> list[str]:
    """The ids of the closest few, closest first, and of all that hold every term."""
    probes = sorted(wanted, key=lambda term: (term.isalpha(), -len(term), term))[:_PROBES]
    postings = [posting for partition in partitions for posting in _holders(store, partition, probes)]
    shares = {
        held.record_id: (len(wanted.intersection(held.terms)) / len(wanted), -len(held.terms))
        for held in (store.corpus.held(postings) if postings else ())
    }
    close = sorted((key for key in shares if shares[key][0] >= _HELD), key=shares.__getitem__, reverse=True)
    # The same words may stand in many scopes and retired records, and the duplicate may be any of them.
    return [key for place, key in enumerate(close) if place < _LOOKED_AT or shares[key][0] == 1]
