"""Split a list that a person typed on one line."""

import re

_ESCAPED = r"\\,"
# A quote counts only as a pair, and a single one only at a word's edge, where it is no apostrophe.
_QUOTED = r""""[^"]*"|`[^`]*`|“[^“”]*”|(?<![^\s,(\[{=:])'[^']*'(?!\w)"""
_THOUSANDS = r"(?<![\w.])\d{1,3}(?:,\d\d(?=,))*(?:,\d{3})+(?!\d)"
_CLOSERS = dict(zip("([{（【「『《", ")]}）】」』》", strict=True))
_TOKEN = re.compile(f"{_ESCAPED}|{_QUOTED}|{_THOUSANDS}|.", re.ASCII | re.DOTALL)


def split_list(text: str, separators: str = ",") -> list[str]:
    """Split on commas, but not inside paired brackets, quotes or a number. `\\,` is a comma itself."""
    cuts: list[int] = []
    # For each open bracket, its closer and the number of cuts before it. One that never closes hides none.
    unclosed: list[tuple[str, int]] = []
    for token in _TOKEN.finditer(text):
        if token[0] in _CLOSERS:
            unclosed.append((_CLOSERS[token[0]], len(cuts)))
        elif unclosed and token[0] == unclosed[-1][0]:
            del cuts[unclosed.pop()[1] :]
        elif len(token[0]) == 1 and token[0] in separators:
            cuts.append(token.start())
    parts = (text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True))
    return [item for part in parts if (item := part.replace("\\,", ",").strip())]


def split_labels(text: str) -> list[str]:
    """For tags and other short names. Chinese commas split them too, and `401,403` is two of them."""
    items = split_list(text, ",，、")
    if "\\," in text:
        return items
    return [
        part for item in items for part in (item.split(",") if re.fullmatch(_THOUSANDS, item) else [item])
    ]
