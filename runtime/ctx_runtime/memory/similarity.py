"""Compare claims: whether two say the same, much the same, or the opposite.

This is the one detector of contradictions. A write uses it to warn of what the store already says, and
`orient` and `discover` to point out hits that disagree. It reads words and not meaning, so it only suggests.
"""

import re
import unicodedata
from functools import cached_property
from itertools import chain
from typing import Literal

from attrs import frozen

from ctx_runtime.memory.access import OPEN_STATUSES
from ctx_runtime.model.kinds import UNVERIFIED_PARTITION, VERIFIED_PARTITION
from ctx_runtime.model.memory import Memory
from ctx_runtime.search.duplicates import NEGATION, Wording
from ctx_runtime.search.overlap import holding_most_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.terms import terms

Relation = Literal["near_match", "contradiction"]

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
_OPPOSITE_OF = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}


@frozen
class Similar:
    id: str
    relation: Relation
    text: str


def plain(text: str) -> str:
    """Normalise a claim for comparison: case, spacing and the closing punctuation do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")


def nearest(store: Reader, memory: Memory) -> list[Memory]:
    """Records of the same kind that share most of its words, closest first. Visibility is not applied."""
    if not (wanted := set(terms(memory.text))):
        newest = (
            store.unfiltered_records(type(memory), s, newest_first=True, limit=_NEWEST) for s in OPEN_STATUSES
        )
        return list(chain.from_iterable(newest))
    close = holding_most_of(store, wanted, (VERIFIED_PARTITION, UNVERIFIED_PARTITION))
    return [other for other in map(store.unfiltered_memory, close) if other and other.KIND == memory.KIND]


class Statement:
    """A claim's text, analysed once however many others it is compared with."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._is_negated = bool(NEGATION.search(text))
        self._numbers = set(_NUMBER.findall(text))
        self._words = set(_WORD.findall(text.lower()))
        self._opposites = {
            _OPPOSITE_OF[word] for word in self._words.intersection(_OPPOSITE_OF)
        } - self._words

    def contradicts(self, other: "Statement") -> bool:
        """Both have one subject, and they differ in a negation, a number or a pair of opposites."""
        disagree = (
            self._is_negated != other._is_negated
            or (self._numbers - other._numbers and other._numbers - self._numbers)
            or any(_OPPOSITE_OF[word] not in other._words for word in self._opposites & other._words)
        )
        return bool(disagree) and self._shared_subject(other) >= _SAME_SUBJECT

    def relation(self, other: "Statement") -> Relation | None:
        if self.contradicts(other):
            return "contradiction"
        is_near = self._shared_subject(other) >= _NEAR or Wording(self._text).repeats(Wording(other._text))
        return "near_match" if is_near else None

    @cached_property
    def _subject(self) -> set[str]:
        """What the claim is about, whatever it says of it."""
        return set(terms(_NUMBER.sub(" ", _EMPHASIS.sub(" ", NEGATION.sub(" ", self._text)))))

    def _shared_subject(self, other: "Statement") -> float:
        return len(self._subject & other._subject) / (len(self._subject | other._subject) or 1)
