"""What a store already holds that says the same as a new claim, much the same, or the opposite."""

import re
import unicodedata
from itertools import chain
from typing import Literal

from attrs import frozen

from ctx_runtime.model.memory import Memory
from ctx_runtime.recall.keywords import rank
from ctx_runtime.recall.likeness import NEGATION, Wording
from ctx_runtime.recall.terms import terms
from ctx_runtime.store.reader import Reader

Relation = Literal["near_match", "contradiction"]

_LOOKED_AT = (8, 64, 512)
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
    """Of the same kind and any status. Keywords alone decide, so a write never waits for a model."""
    if not any(terms(memory.text)):
        statuses = ("verified", "candidate")
        newest = (store.records(type(memory), status=s, newest_first=True, limit=_NEWEST) for s in statuses)
        return list(chain.from_iterable(newest))
    for limit in _LOOKED_AT:
        matches = rank(store.corpus, memory.text, ["memory", "unverified"], limit).matches
        # The same words may stand in many scopes and retired records, and the twin among any of them.
        last = store.memory(matches[-1].record_id) if len(matches) == limit else None
        if last is None or not set(terms(memory.text)) <= set(terms(last.text)):
            break
    found = (store.memory(match.record_id) for match in matches)
    return [other for other in found if other and other.KIND == memory.KIND]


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
