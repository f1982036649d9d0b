"""Decode a text file however an editor or shell saved it.

UTF-8, UTF-16 and UTF-32 can be told from the bytes for certain. A code page can only be guessed, and in a
short text the guess may be wrong. So a guess comes with a `doubt`, which the caller shows with the file's
name, and such a file is never rewritten.
"""

import json
import re
from typing import Any, NamedTuple

# Each further candidate would make the guess for a short text worse.
_GUESSED = ("cp1252", "cp1251", "gb18030", "big5", "cp932", "euc_jp", "cp949", "utf-16-le", "utf-16-be")
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.DOTALL)
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING_OR_NON_JSON = rf'(?s)("(?:[^"\\\n]|\\.)*+"?)|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[\]}}])|\xa0'


class Decoded(NamedTuple):
    # With no byte-order mark, and with `\n` line ends.
    text: str
    encoding: str
    doubt: str | None = None


def decode(data: bytes) -> Decoded:
    """Never fails. Binary data keeps its NUL characters, by which the caller knows it."""
    encoding: str = json.detect_encoding(data)
    try:
        text, doubt = data.decode(encoding), None
    except UnicodeDecodeError:
        # Loading it takes longer than a whole hook, so Unicode does not go through it.
        import chardet

        guess = chardet.detect(data, include_encodings=_GUESSED, prefer_superset=True)
        encoding = guess["encoding"] or "Windows-1252"
        text = data.decode(encoding, "replace")
        doubt = f"it is not UTF-8, and was read as {encoding}, which is a guess; save it as UTF-8"
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), encoding, doubt)


def decode_saved(data: bytes) -> str:
    """The text alone, for a caller that neither stores it nor writes it back."""
    return decode(data).text


def read_saved(path: str) -> str:
    with open(path, "rb") as file:
        return decode_saved(file.read())


def unfenced(text: str) -> str:
    """Without the Markdown fence that comes with text pasted from a chat."""
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text


def parse_edited_json(text: str) -> Any:
    """JSON as a person may leave it: with comments, a trailing comma or a fence. NaN reads as null."""
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except ValueError:
        repaired = re.sub(_STRING_OR_NON_JSON, lambda found: found[1] or " ", unfenced(text))
        return json.loads(repaired, parse_constant=lambda _: None)
