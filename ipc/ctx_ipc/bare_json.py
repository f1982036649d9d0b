"""JSON for a hook, by the C half of the standard library's.

The Python half imports `re`, which would be a quarter of a hook's time. It is loaded only for what the C half
will not take, so the results and the errors are always its own.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The last is how the scanner fails while the Python half, which has its error class, is not loaded.
_NOT_TAKEN = (ImportError, AttributeError, TypeError, ValueError, StopIteration, SystemError)


class _Reading:
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int

    def __init__(self, strict: bool) -> None:
        self.strict = strict


def loads(data: bytes | str, *, strict: bool = True) -> Any:
    """As `json.loads`. Without `strict`, text may hold control characters and bad bytes."""
    try:
        from _json import make_scanner

        text = (data if isinstance(data, str) else data.decode()).strip(" \t\r\n")
        value, end = make_scanner(_Reading(strict))(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except _NOT_TAKEN:
        pass
    import json

    if not strict and isinstance(data, bytes):
        data = data.decode(json.detect_encoding(data), "replace")
    return json.loads(data, strict=strict)


def dumps(value: object, *, ascii_only: bool = False) -> str:
    """With no spaces. It refuses NaN."""
    try:
        from _json import encode_basestring, encode_basestring_ascii, make_encoder

        quote = encode_basestring_ascii if ascii_only else encode_basestring
        return "".join(make_encoder({}, _refuse, quote, None, ":", ",", False, False, False)(value, 0))
    except _NOT_TAKEN:
        import json

        return json.dumps(value, ensure_ascii=ascii_only, allow_nan=False, separators=(",", ":"))


def _refuse(value: object) -> None:
    raise TypeError
