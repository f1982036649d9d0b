"""JSON encoding, and the hashes and ids built on it.

Content hashes must equal those of the TypeScript tool, so canonical JSON follows JavaScript where Python
differs: in how floats are printed, and in sorting keys by UTF-16 code unit. orjson does the work, and a
slower exact path takes over when its output shows that one of those differences may apply.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Callable
from typing import Any

import orjson

from ctx_runtime.base.clock import epoch_ms

# orjson is many times as quick, but refuses lone surrogates and integers beyond 64 bits. These take them.
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_indented = json.JSONEncoder(ensure_ascii=False, indent=2).encode

# Signs that orjson may have differed from JavaScript: in a number, or in key order.
# Apart, each begins with a literal, which is many times quicker to look for.
_ODD_NUMBERS = tuple(map(re.compile, (rb"\.0(?:[,\]}]|$)", rb"e[+-]\d+(?:[,\]}]|$)")))
_ASTRAL = re.compile(rb"[\xf0-\xf4]")
_HUGE_NUMBER = re.compile(rb"\+\d+(?:[,\]}]|$)")


def read_json(data: bytes, decode: Callable[[bytes], Any] = json.loads) -> Any:
    """What `decode` gives or raises, but several times as quick for JSON that has nothing odd in it."""
    try:
        value = orjson.loads(data)
        # orjson rounds an integer beyond 64 bits. Writing the value out is the quickest way to see one.
        if not _HUGE_NUMBER.search(orjson.dumps(value)):
            return value
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        pass
    return decode(data)


def compact_json(value: object) -> bytes:
    """UTF-8 with no spaces and keys in their given order. Lone surrogates are escaped."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return _utf8(_compact(value))


def indented_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2)
    except orjson.JSONEncodeError:
        return _utf8(_indented(value))


def canonical_json(value: object) -> str:
    """Compact JSON with keys sorted by UTF-16 code unit, and numbers as JavaScript prints them."""
    return _canonical_bytes(value).decode()


def content_hash(value: object) -> str:
    """The SHA-256 of the canonical JSON, as 64 lowercase hex digits."""
    return sha256(_canonical_bytes(value))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def path_id(path: str) -> str:
    return sha256(os.fsencode(path))[:16]


def new_id(prefix: str, at: str) -> str:
    remaining, digits = epoch_ms(at), ""
    while remaining > 0:
        remaining, digit = divmod(remaining, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{prefix}{digits}-{os.urandom(4).hex()}"


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _canonical_bytes(value: object) -> bytes:
    try:
        quick = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        return _utf8(_as_javascript(value))
    may_differ = any(sign.search(quick) for sign in _ODD_NUMBERS) or (
        not quick.isascii() and _ASTRAL.search(quick)
    )
    return _utf8(_as_javascript(value)) if may_differ else quick


def _as_javascript(value: object) -> str:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: str(key).encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join(f"{_compact(str(key))}:{_as_javascript(value[key])}" for key in keys) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_as_javascript, value)) + "]"
    return _number(value) if isinstance(value, float) else _compact(value)


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "null"
    if value == 0:
        return "0"
    mantissa, _, exponent = repr(value).partition("e")
    if not exponent:
        return mantissa.removesuffix(".0")
    power = int(exponent)
    sign, digits = "-" * (value < 0), mantissa.lstrip("-").replace(".", "")
    if 0 < power < 21:
        return sign + digits.ljust(power + 1, "0")
    if -7 < power < 0:
        return f"{sign}0.{'0' * (-power - 1)}{digits}"
    return f"{mantissa}e{power:+d}"
