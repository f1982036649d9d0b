"""Measuring and cutting text. A "char" is a UTF-16 code unit, as in the TypeScript tool."""

import re
import unicodedata

ELLIPSIS = "…"
_JOINER = "\u200d"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def chars(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def estimate_tokens(text: str) -> int:
    """A quarter of the chars, rounded up."""
    return (chars(text) + 3) // 4


def well_formed(text: str) -> str:
    """Replace each lone surrogate with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Text that cannot drive a terminal: `\\n` line ends, and U+FFFD for each control character."""
    return _CONTROL.sub("\ufffd", _LINE_BREAK.sub("\n", well_formed(text)))


def cut(text: str, budget: int) -> str:
    """Shorten to at most `budget` chars, the closing ellipsis included, between characters."""
    if chars(text) <= budget:
        return text
    if budget <= 0:
        return ""
    end = budget - 1
    while (excess := chars(text[:end]) - (budget - 1)) > 0:
        end -= (excess + 1) // 2
    while end > 0 and _inside_character(text, end):
        end -= 1
    return text[:end] + ELLIPSIS


def _inside_character(text: str, at: int) -> bool:
    following = text[at]
    if _JOINER in (text[at - 1], following) or unicodedata.category(following).startswith("M"):
        return True
    if "\U0001f3fb" <= following <= "\U0001f3ff" or "\U000e0020" <= following <= "\U000e007f":
        return True
    # A flag is a pair of regional indicators.
    start = at + 1
    while start > 0 and "\U0001f1e6" <= text[start - 1] <= "\U0001f1ff":
        start -= 1
    return start <= at and (at - start) % 2 == 1


def one_line(text: str, budget: int) -> str:
    return cut(" ".join(text[: budget * 8].split()), budget)
