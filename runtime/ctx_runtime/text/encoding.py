"""Decode a text file however an editor or shell saved it."""

import codecs
import json
import re
from typing import Any

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.DOTALL)
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING_OR_NON_JSON = rf'(?s)("(?:[^"\\\n]|\\.)*+"?)|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[\]}}])|\xa0'


def decode_saved(data: bytes) -> str:
    """Return the text with no byte-order mark and with `\\n` line ends. Never fails."""
    encoding = detect_encoding(data)
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes) -> str:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding
    head = data[:256]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 > len(head) and min(even, odd) * 4 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        # Legacy Windows text almost never forms a valid multi-byte sequence; damaged UTF-8 keeps some.
        return "cp1252" if data.decode("utf-8", "ignore").isascii() else "utf-8"
    return "utf-8"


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
