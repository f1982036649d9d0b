"""Real technical prose to pad a store with: the docstrings and comments of the installed Python code."""

import random
import re
import sysconfig
from functools import cache
from pathlib import Path

_PROSE = re.compile(r'"""(.*?)"""|((?:^ *#[^\n]*\n)+)', re.DOTALL | re.MULTILINE)


@cache
def _paragraphs(place: str) -> set[str]:
    found: set[str] = set()
    for file in Path(sysconfig.get_path(place)).rglob("*.py"):
        for docstring, comment in _PROSE.findall(file.read_text("utf-8", "ignore")):
            paragraphs = re.split(r"\n\s*\n", docstring or comment.replace("#", " "))
            found.update(filter(_is_prose, (" ".join(paragraph.split()) for paragraph in paragraphs)))
    return found


def filler(count: int) -> list[str]:
    found: set[str] = set()
    for place in ("stdlib", "purelib"):
        if len(found) >= count:
            break
        found |= _paragraphs(place)
    if len(found) < count:
        raise SystemExit(f"the installed code has only {len(found):,} paragraphs to pad with")
    return random.Random(0).sample(sorted(found), count)


def _is_prose(text: str) -> bool:
    return 60 < len(text) < 260 and len(re.findall("[a-zA-Z ]", text)) > 0.88 * len(text)
