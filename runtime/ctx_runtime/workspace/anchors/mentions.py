"""The words of a claim that could be code, and looking for them in plain text. Nothing here parses."""

import re

from attrs import frozen

_WORD = re.compile(r"(?<![\w.])\d+(?:[._,]\d+)*(?![\d_])(?![A-Za-z]+[\d_])|[A-Za-z_]\w*", re.ASCII)
_BACKTICKED = re.compile(r"`+([^`]+)`+")
_CODE_SHAPED = re.compile(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|^[A-Z][A-Z\d]{2,}$")
_PATH = re.compile(
    r"(?<![\w/.:-])(?:[\w.@-]+/)*(?:[\w@-][\w.@-]*\.[A-Za-z]\w{0,8}|[A-Z]\w+file)(?![\w/])", re.ASCII
)
_QUALIFIES = re.compile(r"(?:\.|::|#|->)[A-Za-z_]")
_QUALIFIED = re.compile(r"\w(?:\.|::|#|->)$")
_DEFINES = (
    r"(?:\b(?:def|class|func|fun|fn|function|type|struct|enum|trait|interface|module|object|define)"
    r"(?: \([^)]*\))? +(?:self\.)?NAME\b|^[\w\s.*&:<>\[\]\"'$]*?\bNAME[\"']?\s*(?::|=[^=]|\(.*[{,(]\s*$))"
)
_LONGEST_CLAIM = 2000
_LONGEST_LINE = 300


@frozen
class Mention:
    text: str
    start: int
    end: int
    # It is written as code is: in backticks, before `(`, dotted, or in snake, camel or upper case.
    is_code: bool
    # It stands before a dot, as `Client` in `Client.send`.
    is_qualifier: bool

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit()


def mentions_in(claim: str) -> list[Mention]:
    claim = claim[:_LONGEST_CLAIM]
    backticked = [found.span() for found in _BACKTICKED.finditer(claim)]
    mentions = []
    for found in _WORD.finditer(claim):
        start, end = found.span()
        qualifies = bool(_QUALIFIES.match(claim, end))
        is_dotted = len(found[0]) > 1 and (qualifies or _QUALIFIED.search(claim, max(start - 3, 0), start))
        is_code = (
            any(first < start < last for first, last in backticked)
            or claim.startswith("(", end)
            or bool(is_dotted or _CODE_SHAPED.search(found[0]))
        )
        mentions.append(Mention(found[0], start, end, is_code, qualifies))
    return mentions


def paths_in(claim: str) -> list[str]:
    """What is spelled like the name of a file. Most of it, such as `os.path`, names none."""
    return list(dict.fromkeys(_PATH.findall(claim[:_LONGEST_CLAIM])))


def plain_number(text: str) -> str:
    return text.replace("_", "").replace(",", "").rstrip("lLuUfF").removesuffix(".0")


def find_phrase(phrase: str, text: str) -> re.Match[str] | None:
    """The phrase as whole words, however it is spaced."""
    words = phrase.split()
    if not words or words[0] not in text:
        return None
    before = r"(?<![\d.])" if phrase[0].isdigit() else r"(?<!\w)" if phrase[0].isalnum() else ""
    after = r"(?!\.?\d)" if phrase[-1].isdigit() else r"(?!\w)" if phrase[-1].isalnum() else ""
    return re.compile(before + r"\s+".join(map(re.escape, words)) + after, re.ASCII).search(text)


def seems_to_define(name: str, text: str) -> bool:
    """A guess from single lines, for choosing which files to parse."""
    pattern = re.compile(_DEFINES.replace("NAME", re.escape(name)))
    return any(name in line and pattern.search(line[:_LONGEST_LINE]) for line in text.split("\n"))


def is_in_text(term: str, text: str) -> bool:
    """Generous: where it is False, no parser would find the term either."""
    if term[:1].isdigit():
        term, text = plain_number(term), re.sub(r"(?<=\d)(?:_|\.0(?!\d))", "", text)
    return bool(find_phrase(term, text) or find_phrase(term, text.replace("\\", "")))
