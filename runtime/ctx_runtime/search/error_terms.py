"""Split an error message, or a text that may be about one, into weighted terms.

The index's terms will not do for this. They split names and drop small words, while here `order_id` must
differ from `order`, and "no such table" must be found as a phrase.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ctx_runtime.text import stop_words
from ctx_runtime.text.error_words import STOCK
from ctx_runtime.text.signatures import normalised
from ctx_runtime.text.terms import stem

# How much a shared term says: `order_id`; a word in quotes or alone between colons; any other uncommon
# word; a common word in quotes; and a common word. A word such as "the" says nothing.
IDENTIFIER, QUOTED, UNCOMMON, QUOTED_COMMON, COMMON = 2.0, 1.5, 1.0, 0.6, 0.3

_TEXT_CHARS = 8000
_TOKEN = re.compile(
    r"<(?:n|id|tmp)>|\w+://\S+|[\u3400-\u9fff]|(?:[^\W\u3400-\u9fff]++(?:[./\\@-]++|::|'(?=t\b))?+)++"
)
_SEPARATOR = re.compile(r"[./\\]+|::")
_FILE_NAME = re.compile(
    r".\.(?:py|[cm]?[jt]sx?|json|go|rs|java|kt|rb|[ch](?:pp)?|sh|toml|ya?ml|txt|md|cfg|ini|sql|xml|lock|so)$"
)
_IDENTIFIER = re.compile(r"\w[_./\\]\w|_\w|::|[a-z][A-Z]|[A-Za-z]\d|^[A-Z]{5,}$|[A-Z]{2}[a-z]{2}|-\w+-")
_OPENING_QUOTES, _CLOSING_QUOTES = tuple("'\"`‘“"), tuple("'\"`’”")


class ErrorTerm(NamedTuple):
    written: str
    # The last part of a dotted name or a path, in lower case, and the parts before it.
    last: str
    qualifiers: tuple[str, ...]
    stem: str
    weight: float
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.written)

    def equals(self, other: "ErrorTerm") -> bool:
        """A name must be spelled the same, but may be qualified more or less: `a.py` and `shop/a.py`."""
        mine, theirs = self.qualifiers[-1:], other.qualifiers[-1:]
        if self.stem != other.stem or (mine and theirs and mine != theirs):
            return False
        if mine and not theirs and self.stem in _usual_weights():
            # A text that says "run" does not thereby name `asyncio.run`.
            return False
        return self.last == other.last or self.weight in (0, COMMON, UNCOMMON)

    def is_in(self, other: "ErrorTerm") -> bool:
        """`Cart` is in `Cart.total`. A folder is not in the path of a file inside it."""
        is_owner = not self.qualifiers and self.last in other.qualifiers and "/" not in other.written
        return is_owner or self.equals(other)


class SplitText:
    """A text that is split once, for all the signatures that it is compared with."""

    def __init__(self, text: str) -> None:
        self.text = normalised(text[:_TEXT_CHARS])
        self.terms = split(self.text)
        self._places: dict[str, list[int]] = {}
        for place, term in enumerate(self.terms):
            for key in {term.stem, *map(stem, term.qualifiers)}:
                self._places.setdefault(key, []).append(place)

    def places(self, term: ErrorTerm) -> list[int]:
        return [place for place in self._places.get(term.stem, ()) if term.is_in(self.terms[place])]

    def quotations(self, phrase: Sequence[ErrorTerm]) -> Iterator[int]:
        """Each place where these terms stand in a row."""
        for place in self._places.get(phrase[0].stem, ()) if phrase else ():
            there = self.terms[place : place + len(phrase)]
            if len(there) == len(phrase) and all(map(ErrorTerm.equals, phrase, there)):
                yield place

    def has(self, phrase: Sequence[ErrorTerm]) -> bool:
        return next(self.quotations(phrase), None) is not None

    def longest_run(self, phrase: Sequence[ErrorTerm]) -> Sequence[ErrorTerm]:
        """The longest part of the phrase that the text has in a row."""
        best: Sequence[ErrorTerm] = ()
        # By place in the text, the length of the run that ends there.
        lengths: dict[int, int] = {}
        for end, term in enumerate(phrase, 1):
            places = (place for place in self._places.get(term.stem, ()) if term.equals(self.terms[place]))
            lengths = {place: lengths.get(place - 1, 0) + 1 for place in places}
            if (length := max(lengths.values(), default=0)) > len(best):
                best = phrase[end - length : end]
        return best


def split(text: str) -> list[ErrorTerm]:
    """The terms of a normalised text, without its placeholders and addresses."""
    terms = []
    for token in _TOKEN.finditer(text):
        if token[0][0] != "<" and "://" not in token[0]:
            written = token[0].rstrip("./\\@-:")
            *qualifiers, last = _SEPARATOR.split(written.casefold())
            if qualifiers and _FILE_NAME.search(written):
                last = f"{qualifiers.pop()}.{last}"
            weight = _weight(written, text, token.start(), token.end())
            terms.append(ErrorTerm(written, last, tuple(qualifiers), stem(last), weight, token.start()))
    return terms


def weight_of(terms: Iterable[ErrorTerm]) -> float:
    return sum(term.weight for term in terms)


def _weight(word: str, text: str, start: int, end: int) -> float:
    before, after = text[max(start - 3, 0) : start].rstrip("./"), text[end : end + 1]
    is_quoted = before.endswith(_OPENING_QUOTES) and after in _CLOSING_QUOTES
    is_alone = (before.endswith(": ") and after in (":", "")) or (not before and after == ":")
    usual = _usual_weights().get(word.casefold(), _usual_weights().get(stem(word.casefold())))
    if usual is not None:
        return QUOTED_COMMON if is_quoted or (is_alone and word.islower()) else usual
    if _IDENTIFIER.search(word) or (is_quoted and "-" in word):
        return IDENTIFIER
    if is_quoted or is_alone:
        return QUOTED
    # A Chinese word is about two characters.
    return UNCOMMON if len(word) > 1 else 0 if word.isascii() else UNCOMMON / 2


@cache
def _usual_weights() -> dict[str, float]:
    common = map(stem, (*STOCK, *stop_words.EVERYDAY_ENGLISH, *stop_words.SHOP_TALK))
    negations = (f"{verb}'t" for verb in stop_words.ENGLISH)
    return dict.fromkeys(common, COMMON) | dict.fromkeys((*stop_words.ENGLISH, *negations), 0)
