"""Turn text into the terms that keyword search stores and looks for.

A text's terms are those of its space-separated chunks, one after another, and `probe(term)` always occurs in
the `haystack` of a chunk that yields the term. Those two rules let a scan skip most of the tokenising.
"""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import Stemmer

from ctx_runtime.text import stop_words

TERMS_VERSION = 4

_LONGEST_TERM = 64
_UNSPACED = (
    "\u0e00-\u0eff\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af"
)
# Indic vowel signs are marks, which `\w` leaves out, yet they stand inside words.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
# What `_any_token` comes to in ASCII. It is quicker to run, and far quicker to compile.
_ASCII_TOKEN = re.compile("()([A-Za-z0-9]+(?:[_-]+[A-Za-z0-9]+)*)")
_PART_BORDER = re.compile(r"[_-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Phrases that are also written as one word. Joined by a hyphen, they yield that word as well as their parts.
_INSIDE_PHRASE = re.compile(
    r" (?=(?:back|in|out|up|request|limit|key|zone|test|check|reader|office|party|notes)s?\b)"
    r"(?:(?<=[Rr]oll )(?=back|out)|(?:(?<=\b[Ll]og )|(?<=\b[Ss]ign )|(?<=ogged )|(?<=\bsigned ))(?=in|out|up)"
    r"|(?<=[Pp]ull )(?=req)|(?<=\b[Rr]ate )(?=limit)|(?:(?<=API )|(?<=api )|(?<=eign )|(?<=mary ))(?=key)"
    r"|(?:(?<=[Tt]ime )|(?<=timed ))(?=zone|out)|(?<=\b[Ll]oad )(?=test)|(?<=ealth )(?=check)"
    r"|(?<=creen )(?=reader)|(?<=back )(?=office)|(?<=hird )(?=party)|(?<=lease )(?=notes))"
)
_ACCENTS = re.compile("[\u0300-\u036f]")

# Stemming would make these one with a word of another meaning: production and product, settings and set.
_UNSTEMMED = re.compile(
    r"(production|staging|accounting|container|setting(?=s)|locale|rating|provider|customer|important|authori[sz]"
    r"|organi[sz]ation|experiment|locali[sz]|recording|shipping|booking)(?:s|e[ds]?|ation)?"
)

# Longer chunks seldom come twice, and would make a cache large.
LONGEST_REMEMBERED = 24

# A stemmer may not be shared between threads.
_local = threading.local()


def terms(text: str) -> list[str]:
    """The text's terms in order, with repeats."""
    return [term for chunk in chunks(text) for term, _ in _words(chunk)]


def words(text: str) -> list[tuple[str, str]]:
    """Each term beside the lower-cased word that it came from."""
    return [pair for chunk in chunks(text) for pair in _words(chunk)]


def chunks(text: str) -> list[str]:
    return _INSIDE_PHRASE.sub("-", _plain(text)).split()


def chunk_terms(chunk: str) -> list[str]:
    return [term for term, _ in _words(chunk)]


def haystack(text: str) -> str:
    """The text normalised for substring search by `probe`."""
    return _plain(text).casefold().replace("_", "").replace("-", "")


def probe(term: str) -> str:
    """The part of a term that stemming cannot have rewritten."""
    return term[:-1] if len(term) > 2 and term[-1] in "eily" else term


def is_unspaced(term: str) -> bool:
    """Whether the term is of a script that is indexed by characters and pairs of them."""
    return not term.isascii() and (token := _any_token().match(term)) is not None and token[1] is not None


def whole_words(words: Iterable[str]) -> list[str]:
    """For showing: the overlapping pairs of such a script joined again. Give them in the text's order."""
    joined: list[str] = []
    for word in words:
        if not (joined and is_unspaced(word) and is_unspaced(joined[-1])):
            joined.append(word)
        elif word not in joined[-1]:
            shared = next((n for n in range(len(word) - 1, 0, -1) if joined[-1].endswith(word[:n])), 0)
            joined[-1:] = [joined[-1] + word[shared:]] if shared else [joined[-1], word]
    return joined


@cache
def _any_token() -> re.Pattern[str]:
    """A run of a script without spaces, or else a name."""
    return re.compile(rf"([{_UNSPACED}]+)|({_LETTERS}(?:[_-]+{_LETTERS})*)")


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def _words(chunk: str) -> Iterable[tuple[str, str]]:
    return _remembered(chunk) if len(chunk) <= LONGEST_REMEMBERED else _split(chunk)


@lru_cache(maxsize=4096)
def _remembered(chunk: str) -> tuple[tuple[str, str], ...]:
    return tuple(_split(chunk))


def _split(chunk: str) -> Iterator[tuple[str, str]]:
    for run, name in (_ASCII_TOKEN if chunk.isascii() else _any_token()).findall(chunk):
        if run:
            for piece in stop_words.CHINESE.split(run):
                pairs = [piece[at : at + 2] for at in range(len(piece) - 1)]
                yield from ((gram, gram) for gram in (*pairs, *piece))
            continue
        yield from _name_words(name) if len(name) <= _LONGEST_TERM else _name_words.__wrapped__(name)


@lru_cache(maxsize=8192)
def _name_words(name: str) -> tuple[tuple[str, str], ...]:
    """Paths and code seldom repeat a whole chunk, but they do repeat the names in it."""
    parts = [name] if name.isalpha() and name.islower() else _PART_BORDER.split(name)
    # Joined, `order_id` and `orderId` are one term, and rarer than either part.
    found = [(stem("".join(parts).casefold()), name.lower())] if len(parts) > 1 else []
    for part in parts:
        word = part.casefold()
        # In capitals, NOT and FOR are usually keywords of some language.
        if word not in stop_words.ENGLISH or (len(part) > 1 and part.isupper()):
            found.append((stem(word), part.lower()))
    return tuple(found)


def stem(word: str) -> str:
    word = word[:_LONGEST_TERM]
    if kept := _UNSTEMMED.fullmatch(word):
        return kept[1]
    try:
        stemmer = _local.stemmer
    except AttributeError:
        stemmer = _local.stemmer = Stemmer.Stemmer("english", 0)
    stem: str = stemmer.stemWord(word)
    return stem if word.startswith(probe(stem)) else word
