"""Synonyms for keyword search, so that `db`, `database` and `数据库` match each other.

Each line of `glossary.txt` is a group of synonyms, called an idea here, with one synthetic term such as
`_database`. That term is indexed beside each word of the group. Expanding the query instead would cost one
look-up for each synonym.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

from ctx_runtime.text.terms import LONGEST_REMEMBERED, chunk_terms, chunks, probe, stem

_MARK = "_"  # No word's term holds it.
_LONGEST_NAME = 4


def ideas_of(term: str) -> tuple[str, ...]:
    """The ideas that an English stem or a whole Chinese word names."""
    return _ideas().get(term, ())


def is_idea(term: str) -> bool:
    return term.startswith(_MARK)


def chinese_names(text: str) -> Iterator[str]:
    """The Chinese words of the glossary in the text, taking the longest at each place."""
    known, openings, at = _ideas(), _openings(), 0
    while at < len(text):
        step = 1
        if text[at] in openings:
            for length in range(_LONGEST_NAME, 0, -1):
                if (name := text[at : at + length]) in known:
                    yield name
                    step = length
                    break
        at += step


def indexed_terms(chunk: str) -> tuple[str, ...]:
    """All that is stored for one chunk: its terms, and the ideas that they name."""
    return _remembered(chunk) if len(chunk) <= LONGEST_REMEMBERED else _remembered.__wrapped__(chunk)


def all_indexed(text: str) -> list[str]:
    found: list[str] = []
    for chunk in chunks(text):
        found += _remembered(chunk) if len(chunk) <= LONGEST_REMEMBERED else indexed_terms(chunk)
    return found


def literal_terms(text: str) -> list[str]:
    """Each of the text's own terms once, without the ideas that they name."""
    return [term for term in dict.fromkeys(all_indexed(text)) if _MARK not in term]


def probes(term: str) -> list[str]:
    """Strings of which one is in the haystack of every chunk that has this indexed term."""
    return [probe(name) for name in _names().get(term, [term])]


@lru_cache(maxsize=8192)
def _remembered(chunk: str) -> tuple[str, ...]:
    found, known = chunk_terms(chunk), _ideas()
    names = found if chunk.isascii() else (*filter(str.isascii, found), *chinese_names(chunk))
    return (*found, *[idea for name in names for idea in known.get(name, ())])


@cache
def _names() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("glossary.txt").read_text(encoding="utf-8").splitlines()
    groups = [line.split() for line in lines if line and not line.startswith("#")]
    return {_MARK + group[0]: list(dict.fromkeys(map(stem, group))) for group in groups}


@cache
def _ideas() -> dict[str, tuple[str, ...]]:
    ideas: dict[str, tuple[str, ...]] = {}
    for idea, names in _names().items():
        for name in names:
            ideas[name] = (*ideas.get(name, ()), idea)
    return ideas


@cache
def _openings() -> frozenset[str]:
    return frozenset(name[0] for name in _ideas() if not name.isascii())
