"""Markdown with a YAML header, as people write it.

The YAML library is loaded only when it is used, since hooks and writes import this module.
"""

import re
from typing import Any

_OPENING = re.compile(r"\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
# Text that is pasted from a web page has no-break spaces, which YAML does not take for its syntax.
_SYNTAX_OF_A_LINE = re.compile(r"^[ \xa0]*(?:-[ \xa0]+)?(?:[\w-]+:[ \xa0]+)?", re.MULTILINE)


def split(text: str) -> tuple[str | None, str]:
    """The header, if there is a whole one, and the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        return None, text
    return text[opening.end() : closing.start()], text[closing.end() :]


def read(text: str) -> tuple[dict[str, Any], str]:
    """The header's fields as JSON values, and the body. A ValueError gives the fault and quotes no text."""
    header, body = split(text)
    if header is None:
        if _OPENING.match(text):
            raise ValueError("its front matter has no closing ---")
        return {}, body
    from ctx_runtime.text.plain_yaml import load

    fields = load(_SYNTAX_OF_A_LINE.sub(lambda syntax: syntax[0].replace("\xa0", " "), header))
    if not isinstance(fields, dict | None):
        raise ValueError("its front matter is not a set of `key: value` lines")
    return fields or {}, body


def write(fields: dict[str, Any], body: str, *, blocks: bool = False) -> str:
    from ctx_runtime.text.plain_yaml import dump

    return f"---\n{dump(fields, blocks=blocks)}---\n\n{body}\n"
