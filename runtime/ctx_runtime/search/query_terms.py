"""Read a prompt: keep the part that carries its subject, and weigh its terms."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from ctx_runtime.text import stop_words
from ctx_runtime.text.glossary import chinese_names, ideas_of
from ctx_runtime.text.terms import is_unspaced, stem, terms, words

_EVERYDAY = 0.35
_SHOP_TALK = 0.65
_CHARACTER = 0.15
# Many pairs of characters straddle two words.
_PAIR = 0.7
_NAME = 1.4
_SHORT = 0.5
_EDGE = 700
_FIRST_LINE = 200
_MOST_ASKED = 256
_MOST_READ = 100_000
_LIBRARY_FRAME = re.compile(r"site-packages|dist-packages|node_modules|/lib/python|node:internal|/pkg/mod/")
# GOMEMLIMIT, `make`, or Canvas in mid-sentence: whoever writes a name means that very thing.
_NAMED = re.compile(r"\b([A-Z]{4,})\b|`([A-Za-z]+)`|(?<=[a-z,] )([A-Z][a-z]{2,})\b")
_FAULT = re.compile(r"error|exception|fail|panic|fatal|错误|异常|失败", re.IGNORECASE)


class Asked(NamedTuple):
    """One term of a query, the user's word for it, and the ideas that the word names."""

    term: str
    word: str
    weight: float
    ideas: tuple[str, ...]


# Keywords, vectors and the gate each read the same prompt.
@lru_cache(maxsize=1)
def signal(prompt: str) -> str:
    """The prompt without the frames of libraries, and no longer than is worth searching with.

    People put the request before or after what they paste, so a long prompt keeps its two ends, and from its
    middle the lines that report a fault.
    """
    if len(prompt) > 2 * _MOST_READ:
        prompt = f"{prompt[:_MOST_READ]}\n{prompt[-_MOST_READ:]}"
    lines = dict.fromkeys(filter(None, map(str.strip, prompt.splitlines())))
    text = "\n".join([line for line in lines if not _is_library_frame(line)] or lines)
    if len(text) <= 3 * _EDGE:
        return text
    faults = ""
    for line in filter(_FAULT.search, text[_EDGE:-_EDGE].splitlines()):
        faults += f"\n{line[:200]}"
        if len(faults) > _EDGE:
            break
    return "\n".join((text[:_EDGE], faults[1 : _EDGE + 1], text[-_EDGE:]))


# One request asks several partitions and stores the same thing.
@lru_cache(maxsize=1)
def read(query: str) -> tuple[Asked, ...]:
    """The query's distinct terms, in order."""
    text = signal(query)
    asked: dict[str, Asked] = {}
    named = {"".join(groups).lower() for groups in _NAMED.findall(text)}
    for term, word in _words(text):
        if term not in asked:
            weight = usual_weight(term)
            weight *= _NAME if weight == 1 and word in named else 1
            asked[term] = Asked(term, word, weight, ideas_of(term) if term.isascii() else ())
    for name in () if text.isascii() else chinese_names(text):
        # A known word weighs as much as an English one, shared among the pairs that it is indexed by.
        pairs = [name[at : at + 2] for at in range(max(1, len(name) - 1))]
        weight = _common().get(name, 1) / len(pairs)
        asked.update({pair: Asked(pair, name, weight, ideas_of(name)) for pair in pairs})
    if len(asked) <= _MOST_ASKED:
        return tuple(asked.values())
    return tuple(sorted(asked.values(), key=lambda term: -term.weight)[:_MOST_ASKED])


def terms_in_order(query: str) -> list[str]:
    """The terms that `read` found, with repeats."""
    return [term for term, _ in _words(signal(query))]


def first_line_terms(query: str) -> set[str]:
    """The first line is the title of a report, or the request before what was pasted."""
    line = (text := signal(query)).partition("\n")[0][:_FIRST_LINE]
    return set(terms_in_order(query) if line == text else terms(line))


def breadth(asked: Sequence[Asked]) -> float:
    """About how many telling words the query has. Characters and pairs overlap, so they count less."""
    return sum(term.weight * (0.4 if is_unspaced(term.term) and not term.ideas else 1) for term in asked)


def is_everyday(term: str) -> bool:
    return _common().get(term) == _EVERYDAY


@lru_cache(maxsize=1)
def _words(text: str) -> list[tuple[str, str]]:
    return words(text)


def _is_library_frame(line: str) -> bool:
    return line.startswith(("File ", "at ", "/")) and _LIBRARY_FRAME.search(line) is not None


def usual_weight(term: str) -> float:
    """How much a term says wherever it stands. A small store cannot tell that an everyday word is common."""
    usual = _common().get(term, 1)
    if is_unspaced(term):
        return usual * (_CHARACTER if len(term) == 1 else _PAIR)
    return _SHORT if len(term) == 1 or (term.isdigit() and len(term) < 3) else usual


@cache
def _common() -> dict[str, float]:
    everyday = map(stem, stop_words.EVERYDAY_ENGLISH + stop_words.EVERYDAY_CHINESE)
    return dict.fromkeys(map(stem, stop_words.SHOP_TALK), _SHOP_TALK) | dict.fromkeys(everyday, _EVERYDAY)
