"""Decide whether a text is about the error that a signature describes.

Shared words alone are poor evidence. `No module named 'yaml'` and `No module named 'redis'` share all but one
and are unrelated, while "yaml is not installed" shares that one and is the same error. Hence two steps.

1. A text is ruled out if it has the message's wording about another name.
2. Otherwise it matches if it quotes the whole message, names the failing test, or has enough points within
   about two sentences. Points come from the names that it shares (what went wrong), and from the error's
   class, a phrase of the message or a known way of retelling it (how). A name alone is never enough, and a
   long text needs more points, since it has more chances to share a word by accident.

No count from the store takes part, so a verdict is the same among ten texts and a hundred thousand.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ctx_runtime.search.error_terms import (
    COMMON,
    IDENTIFIER,
    QUOTED,
    UNCOMMON,
    ErrorTerm,
    SplitText,
    split,
    weight_of,
)
from ctx_runtime.text.error_words import COMMON_CLASSES, FRAMEWORK_WORDING, RETELLINGS, TROUBLE
from ctx_runtime.text.signatures import Signature

# The points that a text of up to `_SHORT_TERMS` needs, and how many more for each doubling of its length.
_ENOUGH, _SHORT_TERMS, _PER_DOUBLING = 2.8, 45, 2.0
# Points for a rare class or a code such as `EADDRINUSE`, a class such as `TypeError`, the innermost function,
# a retelling such as "is not installed", and any word that says that something failed.
_CODE, _CLASS, _FUNCTION, _RETELLING, _TROUBLE = 3.0, 1.0, 2.0, 1.5, 0.8
# A long message shares a few words with many texts.
_LEAST_SHARE = 0.35
_NEARBY_TERMS = 25
_MOST_PLACES = 8
_LONG_QUOTATION = 9

_IS_CODE = re.compile(r"E[A-Z]{4,}(?<!ERROR)|ERR_\w+|[A-Z_]+_(?:FAILED|ERROR)|[A-Z]{1,2}\d{4,5}")
_IS_CLASS = re.compile(r"[\w.]*[A-Za-z](?:Error|Exception)|(?:E|TS)\d{4,5}")
_CLAUSE_END = re.compile(r"[.;,—] |[。；，]")
_STACK_FRAME = re.compile(r'", line <n>, in \w|\bat [\w$.]+ ?\(')
# Where a library is installed, and advice after the first sentence. Few people repeat these.
_ASIDE = re.compile(r"\(\S*/[^()]*\)|\[Errno <n>\]|(?:[.;] |, see ).*")


class _Clues(NamedTuple):
    """What one stretch of a text has of an error."""

    # The terms of the message that it has, and the weight of those that are not common.
    shared: Sequence[ErrorTerm]
    telling: float
    # Where it has the message's names, or the function.
    subjects: Sequence[ErrorTerm]
    # The points for a phrase of the message.
    phrase: float
    has_function: bool
    has_code: bool
    has_class: bool
    has_other_class: bool
    has_trouble: bool
    is_beside_class: bool
    is_retold: bool


class _Stretch:
    """The part of a text around one term. `ours` are the terms of the error that it is compared with."""

    def __init__(self, text: SplitText, place: int, ours: Sequence[ErrorTerm]) -> None:
        self.terms = text.terms[max(place - _NEARBY_TERMS, 0) : place + _NEARBY_TERMS + 1]
        self._text, self._ours = text.text, ours
        self._stems = {key for term in self.terms for key in (term.stem, *term.qualifiers)}

    def occurrences(self, wanted: Sequence[ErrorTerm]) -> list[ErrorTerm]:
        present = [term for term in wanted if term.stem in self._stems or term.last in self._stems]
        return (
            [other for other in self.terms if any(term.is_in(other) for term in present)] if present else []
        )

    def spans(self, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
        return [
            found.span() for found in pattern.finditer(self._text, self.terms[0].start, self.terms[-1].end)
        ]

    def in_one_clause(self, terms: Sequence[ErrorTerm], start: int, end: int) -> bool:
        """Whether one of the terms is within a few words of this span, with no end of a clause between."""
        gaps = (self._text[t.end : start] if t.start < start else self._text[end : t.start] for t in terms)
        return any(len(gap) < 40 and len(gap.split()) <= 4 and not _CLAUSE_END.search(gap) for gap in gaps)

    def is_unclaimed(self, start: int, end: int) -> bool:
        """False if these words are said of another name, as "is missing" in `a.py runs, b.py is missing`."""
        beside = [term for term in self.terms if term.end <= start][-2:]
        beside += [term for term in self.terms if term.start >= end][:5]
        return not any(
            other.weight >= QUOTED and not any(term.is_in(other) for term in self._ours) for other in beside
        )


class ErrorMatcher:
    """Compares one signature with any number of texts."""

    def __init__(self, error: Signature) -> None:
        message = FRAMEWORK_WORDING.sub(" ", error.message)
        self._error = error
        self._message = split(message)
        self._core = split(_ASIDE.sub(" ", message)) or self._message
        self._class = split(error.type) if error.type[:1].isupper() or error.type == "panic" else []
        self._codes = [term for term in self._message if _IS_CODE.fullmatch(term.written)]
        self._codes += [] if COMMON_CLASSES.fullmatch(error.type) else self._class
        distinct = {
            (term.stem, term.weight): term for term in self._core if term.weight and term not in self._codes
        }
        self._terms = list(distinct.values())
        telling = [term for term in self._terms if term.weight > COMMON]
        # The one uncommon word of `No module named yaml` is a name, though it has no quotes.
        self._names = telling if len(telling) == 1 else [term for term in telling if term.weight >= QUOTED]
        function = split(error.function) if not error.function.startswith("__") else []
        self._function = [term for term in function if term.weight == IDENTIFIER]
        # `TemplateNotFound` says "not found" as well as any message.
        said = f"{message} {error.type} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', error.type)}"
        self._retellings = [retold for kind, retold in RETELLINGS if kind.search(said)]
        # `test_issue` names no test in particular, and `test_discount_rounds_down` does.
        words = split(" ".join(re.findall(r"[A-Z]?[a-z]+|[^\x00-\x7f]", error.test)))
        self._test = split(error.test) if weight_of(words) > UNCOMMON else []

    @property
    def query(self) -> str:
        """The words to search with, so that the texts that can match are among the first hits."""
        terms = (*self._test, *self._function, *self._class, *self._message)
        return " ".join(term.written.rpartition("/")[2] for term in terms)

    def score(self, text: SplitText) -> float:
        """1 or more if the text is about this error, and the more the surer. Otherwise 0."""
        if self._has_other_subject(text) or self._is_elsewhere(text):
            return 0
        needed = _ENOUGH + _PER_DOUBLING * math.log2(max(len(text.terms) / _SHORT_TERMS, 1))
        anchors = (*self._codes, *self._function, *self._terms)
        places = {place for term in anchors for place in text.places(term)[:_MOST_PLACES]}
        run = text.longest_run(self._message)
        found = filter(None, (self._clues(text, place, run) for place in places))
        share = max(map(self._points, found), default=0) / needed
        return (share if share >= 1 else 0) + self._is_quoted_whole(text) + text.has(self._test)

    def _is_quoted_whole(self, text: SplitText) -> bool:
        """One or two words, such as `invalid syntax` or `'id'`, say enough only with a class or a name."""
        if not self._core:
            return bool(self._codes) and text.has(self._class)
        worth = len(self._core) + text.has(self._class) + (weight_of(self._core) > COMMON) + bool(self._names)
        return worth > 3 and text.has(self._core)

    def _points(self, clues: _Clues) -> float:
        shared, has_code = weight_of(clues.shared), clues.has_code
        if self._names and not clues.subjects:
            # Without its name, a well-known wording such as `No module named` is true of too many errors.
            counted = clues.telling if self._retellings else shared
            return (
                _CODE * has_code + counted + min(clues.phrase, counted + 1) if has_code or clues.phrase else 0
            )
        is_sure = has_code or clues.has_function or clues.phrase > 1
        if not is_sure and shared < _LEAST_SHARE * weight_of(self._terms):
            return 0
        # The name of a script is in every Deadend that ran it, whatever went wrong.
        is_only_a_path = (
            bool(clues.subjects) and all(map(_is_path, clues.subjects)) and shared < 2 * IDENTIFIER
        )
        if is_only_a_path and not (clues.is_retold or clues.is_beside_class):
            return _CODE * has_code + clues.phrase
        how = max(_CODE * has_code, _CLASS * clues.has_class) + _RETELLING * clues.is_retold + clues.phrase
        if how < _RETELLING and not clues.has_other_class:
            if clues.has_trouble and (clues.subjects or len(clues.shared) > 2):
                how += _TROUBLE
            elif not how and sum(term.weight >= UNCOMMON for term in clues.shared) > 2:
                # So many of its uncommon words are seldom together in a text about anything else.
                how = COMMON
        what = sum(max(term.weight, QUOTED * (term in self._names)) for term in clues.shared)
        return what + _FUNCTION * clues.has_function + how if how else 0

    def _clues(self, text: SplitText, place: int, run: Sequence[ErrorTerm]) -> _Clues | None:
        """None if another class of error is named here. `run` is the longest phrase that the two share."""
        stretch = _Stretch(text, place, ours=(*self._message, *self._class))
        named = stretch.occurrences(self._class)
        classes = [term for term in named if not self._opens_other_message(text, term)]
        retellings = [span for pattern in self._retellings for span in stretch.spans(pattern)]
        # `ImportError` may be a retelling of `ModuleNotFoundError`, and is then no other class.
        accounted = {start for start, _ in retellings} | {t.start for t in stretch.occurrences(self._message)}
        has_other_class = not classes and any(
            _IS_CLASS.fullmatch(term.written) for term in stretch.terms if term.start not in accounted
        )
        if has_other_class and self._class and len(run) < 4:
            return None
        shared = [term for term in self._terms if stretch.occurrences([term])]
        telling = weight_of(term for term in shared if term.weight > COMMON)
        names, function = stretch.occurrences(self._names), stretch.occurrences(self._function)
        subjects = (*names, *function)
        codes = [term for term in stretch.occurrences(self._codes) if term in classes or term not in named]
        # `TS2304` may be about any name, while `ERR_REQUIRE_ESM` says the whole of it.
        needs_name = bool(self._names) and not names and not any("_" in code.written for code in codes)
        # An ordinary word, such as the project's name, is in many texts. Its retelling must be beside it.
        is_distinctive = (telling >= IDENTIFIER or bool(function)) and not has_other_class
        has_phrase = sum(term.weight > 0 for term in run) > 1 and all(stretch.occurrences([t]) for t in run)
        return _Clues(
            shared=shared,
            telling=telling,
            subjects=subjects,
            phrase=len(run) - 1.5 if has_phrase else 0,
            has_function=bool(function),
            has_code=any(not needs_name or stretch.is_unclaimed(code.start, code.end) for code in codes),
            has_class=bool(classes),
            has_other_class=has_other_class,
            has_trouble=bool(stretch.spans(TROUBLE)),
            is_beside_class=any(stretch.in_one_clause(subjects, term.start, term.end) for term in classes),
            is_retold=any(
                stretch.in_one_clause(subjects, *span) or (is_distinctive and stretch.is_unclaimed(*span))
                for span in retellings
            ),
        )

    def _opens_other_message(self, text: SplitText, name: ErrorTerm) -> bool:
        """Whether the error's class stands before a quotation of some other message.

        After a rare class, words in lower case are taken for the writer's own explanation.
        """
        following = text.text[name.end : name.end + 60]
        if not (following.startswith(": ") and self._message) or (self._codes and following[2].islower()):
            return False
        quoted = split(following)[:4]
        return not any(term.weight and any(map(term.is_in, quoted)) for term in self._message)

    def _has_other_subject(self, text: SplitText) -> bool:
        """Whether the text has the message's wording beside a name, and another name in that one's place.

        A long message can differ in one of several names, such as the file, and still have the same cause.
        """
        names = [term for term in self._message if term.weight >= QUOTED]
        agreeing = sum(bool(text.places(name)) for name in names)
        if 2 * agreeing >= len(names) and len(text.longest_run(self._message)) >= _LONG_QUOTATION:
            return False
        # A name may be a common word without quotes, as in `No module named tests`. It then comes last.
        unmarked = {term.stem for term in self._names or self._message[-1:]}
        for at, term in enumerate(self._message):
            is_name = term.weight not in (0, COMMON, UNCOMMON) or term.stem in unmarked
            others = self._in_place_of(at, text) if is_name else self._between_neighbours(at, text)
            if any(term.equals(other) or _is_cut_short(term, other, text.text) for other in others):
                continue
            if any(other.weight > COMMON and not _IS_CLASS.fullmatch(other.written) for other in others):
                return True
        return False

    def _in_place_of(self, at: int, text: SplitText) -> list[ErrorTerm]:
        """What the text has after the two terms before this one of the message, or before the two after."""
        term, after = self._message[at], self._message[at + 1 : at + 3]
        before = [*self._class, *self._message[:at]][-2:]
        places = (place + len(before) for place in text.quotations(before))
        found = [text.terms[place] for place in places if place < len(text.terms)]
        if len(before) < 2 or not weight_of(before):
            # That is too little wording, unless a name follows it in both.
            found = [other for other in found if min(other.weight, term.weight) >= QUOTED]
        if len(after) == 2 and weight_of(after):
            # In prose any word may come first, as in "marmalade prints command not found".
            ahead = (text.terms[place - 1] for place in text.quotations(after) if place)
            is_absent = not text.places(term)
            found += [other for other in ahead if is_absent or term.equals(other) or other.weight == QUOTED]
        return found

    def _between_neighbours(self, at: int, text: SplitText) -> list[ErrorTerm]:
        """For a word that may be no name, the text must have the wording on both sides of it."""
        before, after = self._message[max(at - 2, 0) : at], self._message[at + 1 : at + 3]
        if self._message[at].weight != UNCOMMON or len(before) + len(after) < 4:
            return []
        places = {place + 2 for place in text.quotations(before)}
        return [text.terms[place - 1] for place in text.quotations(after) if place - 1 in places]

    def _is_elsewhere(self, text: SplitText) -> bool:
        """A message of common words, such as `list index out of range`, is told apart by its stack frame."""
        function = self._error.function
        is_plain = not self._codes and all(term.weight == COMMON for term in self._terms)
        return bool(is_plain and function and function not in text.text and _STACK_FRAME.search(text.text))


def _is_cut_short(term: ErrorTerm, other: ErrorTerm, text: str) -> bool:
    """Whether a quotation ends in the middle of the term."""
    is_at_end = other.end == len(text) or text.startswith(("…", "..."), other.end)
    return is_at_end and term.written.startswith(other.written)


def _is_path(term: ErrorTerm) -> bool:
    return "/" in term.written or "." in term.last
