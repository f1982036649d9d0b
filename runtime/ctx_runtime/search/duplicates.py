"""Tell a text that says nothing new from one that differs in a word that matters."""

import re
from functools import cached_property

from ctx_runtime.search.query_terms import is_everyday
from ctx_runtime.text import stop_words
from ctx_runtime.text.glossary import all_indexed, is_idea
from ctx_runtime.text.terms import chunk_terms, chunks, haystack, probe

NEGATION = re.compile(r"\b(?:not|never|no|cannot|avoid|\w+n['’]t)\b|不|禁止|别|无需", re.IGNORECASE)
# Stop words, and yet they can turn a claim round.
_TURNING = re.compile(rf"{NEGATION.pattern}|\b(?:before|after|without|above|below|over|under|from)\b", re.I)
_SHARED = 0.75


class Wording:
    def __init__(self, text: str) -> None:
        self._text = text
        self._chunks = set(text.lower().split()) - stop_words.ENGLISH

    @cached_property
    def _order(self) -> list[str]:
        return [term for term in all_indexed(self._text) if not is_idea(term)]

    @cached_property
    def _terms(self) -> set[str]:
        return set(self._order)

    def repeats(self, other: "Wording") -> bool:
        """One may leave out a few of the other's words. A replaced word or number makes another claim."""
        # Most pairs can be told apart without tokenising, where words have spaces between them.
        apart = 2 * len(self._chunks & other._chunks) < max(len(self._chunks), len(other._chunks)) - 2
        if self._text.isascii() and (apart or (self._says_more(other) and other._says_more(self))):
            return False
        shared = self._terms & other._terms
        if not shared or len(shared) < _SHARED * max(len(self._terms), len(other._terms)):
            return False
        mine, theirs = self._terms - shared, other._terms - shared
        if any(map(str.isdigit, "".join(mine | theirs))):
            return False
        if mine and theirs and not (all(map(is_everyday, mine)) or all(map(is_everyday, theirs))):
            return False
        turns = [_TURNING.findall(text.lower()) for text in (self._text, other._text)]
        in_order = [[term for term in order if term in shared] for order in (self._order, other._order)]
        return turns[0] == turns[1] and in_order[0] == in_order[1]

    def _says_more(self, other: "Wording") -> bool:
        """Whether it surely has a telling term that the other lacks. It reads only until it finds one."""
        theirs = haystack(" ".join(chunks(other._text)))
        return any(
            probe(term) not in theirs and not is_everyday(term)
            for chunk in chunks(self._text)
            if chunk not in other._text
            for term in chunk_terms(chunk)
        )
