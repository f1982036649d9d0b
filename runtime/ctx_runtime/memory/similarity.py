"""What a store already holds that says the same as a new claim, much the same, or the opposite."""

import heapq
import re
import unicodedata
from collections import Counter
from itertools import chain
from typing import Literal

from attrs import frozen

from ctx_runtime.model.memory import Memory
from ctx_runtime.search.duplicates import NEGATION, Wording
from ctx_runtime.store.index.corpus import LENGTH_MASK
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.terms import terms

Relation = Literal["near_match", "contradiction"]

_PROBES = 6
_RARE = 200
_COMMON = 2000
_HELD = 0.4
_LOOKED_AT = 4
_NEWEST = 50
_NEAR = 0.5
_SAME_SUBJECT = 0.6
_OPPOSITES = (
    ("enable", "disable"),
    ("enabled", "disabled"),
    ("allow", "forbid"),
    ("allowed", "forbidden"),
    ("true", "false"),
    ("before", "after"),
    ("with", "without"),
    ("required", "optional"),
    ("on", "off"),
)
_WORD = re.compile(r"[a-z]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_EMPHASIS = re.compile(r"\balways\b|总是|必须", re.IGNORECASE)


@frozen
class Similar:
    id: str
    relation: Relation
    text: str


def plain(text: str) -> str:
    """Two texts are the same claim if they differ only in case, spacing or the closing stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")


def nearest(store: Reader, memory: Memory) -> list[Memory]:
    """Records of the same kind, and of any status, that hold most of its words; the closest first.

    Every write pays for this, and a ranked search costs three times a whole write. A record that has most of
    the words has some of the likeliest rare ones, so only those few are looked up.
    """
    wanted = set(terms(memory.text))
    if not wanted:
        statuses = ("verified", "candidate")
        newest = (store.records(type(memory), status=s, newest_first=True, limit=_NEWEST) for s in statuses)
        return list(chain.from_iterable(newest))
    probes = sorted(wanted, key=lambda term: (term.isalpha(), -len(term), term))[:_PROBES]
    postings = [posting for shelf in ("memory", "unverified") for posting in _holders(store, shelf, probes)]
    shares = {
        held.record_id: (len(wanted.intersection(held.terms)) / len(wanted), -len(held.terms))
        for held in (store.corpus.held(postings) if postings else ())
    }
    close = sorted(
        (key for key in shares if shares[key][0] >= _HELD), key=lambda key: shares[key], reverse=True
    )
    # The same words may stand in many scopes and retired records, and the twin may be any of them.
    chosen = (key for place, key in enumerate(close) if place < _LOOKED_AT or shares[key][0] == 1)
    return [other for other in map(store.memory, chosen) if other and other.KIND == memory.KIND]


def _holders(store: Reader, shelf: str, probes: list[str]) -> list[int]:
    lists = sorted((found.holders for found in store.corpus.postings(shelf, probes).values()), key=len)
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


def relation(text: str, other: str) -> Relation | None:
    mine, theirs = _subject(text), _subject(other)
    shared = len(mine & theirs) / (len(mine | theirs) or 1)
    if shared >= _SAME_SUBJECT and _disagree(text, other):
        return "contradiction"
    return "near_match" if shared >= _NEAR or Wording(text).repeats(Wording(other)) else None


def _subject(text: str) -> set[str]:
    """What a claim is about, whatever it says of it."""
    return set(terms(_NUMBER.sub(" ", _EMPHASIS.sub(" ", NEGATION.sub(" ", text)))))


def _disagree(text: str, other: str) -> bool:
    if bool(NEGATION.search(text)) != bool(NEGATION.search(other)):
        return True
    numbers, other_numbers = set(_NUMBER.findall(text)), set(_NUMBER.findall(other))
    if numbers - other_numbers and other_numbers - numbers:
        return True
    words, other_words = set(_WORD.findall(text.lower())), set(_WORD.findall(other.lower()))
    mine, theirs = words - other_words, other_words - words
    return any((a in mine and b in theirs) or (b in mine and a in theirs) for a, b in _OPPOSITES)
