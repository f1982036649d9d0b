"""Summarise a conversation without a model, by selecting sentences.

Sentences are weighted by role and by cue words (constraints, decisions, open work), and the heaviest that do
not repeat each other fill a fixed size. A line is stored as offsets into its turn and not as text, so erasing
the turn erases the line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from attrs import evolve

from ctx_runtime.model.turn import Extract, Turn
from ctx_runtime.text.strings import chars, one_line
from ctx_runtime.text.terms import terms

SUMMARY_CHARS = 3200
TURN_SUMMARY_CHARS = 400

SummaryLine = tuple[Extract, Turn]

_SENTENCE_CHARS = 240
_SENTENCES_OF_A_TURN = 60
_BEST_OF_A_TURN = 3
_LEAST_TERMS = 2
# Each compaction multiplies the weights of older lines by this, so that the summary follows the conversation.
_FADING = 0.98
_OPENING_REQUEST = 3.0
# A sentence is a repeat if one that was chosen holds this share of its terms.
_REPEAT = 0.6

_SENTENCE = re.compile(r"[^\s](?:[^\n.!?。！？]|[.!?](?=\S)){0,400}+[.!?。！？]?")
_CODE_BLOCK = re.compile(r"```[^`]*+(?:```)?")
_CONSTRAINT = re.compile(
    r"\b(?:must|never|always|do not|don't|only|avoid|required?|remember|important|make sure|keep|prefer)\b"
    r"|必须|不要|不能|禁止|务必|记住|一定",
    re.IGNORECASE,
)
_CUES = (
    (_CONSTRAINT, 2.0),
    (
        re.compile(
            r"(?i)\b(?:decided?|agreed|chose|instead|because|cause|turns out|we use)\b|决定|因为|原因"
        ),
        1.2,
    ),
    (re.compile(r"(?i)\b(?:todo|next step|remaining|blocked|deadline|still needs?)\b|待办|下一步"), 0.8),
    (re.compile(r"(?i)\b(?:fixed|failed|fails|broke|error)\b|失败|修复"), 0.3),
    # A figure, a name from code, or a path: what a reader cannot guess.
    (re.compile(r"\d\d|`|\w[_/.]\w|[a-z][A-Z]"), 0.5),
)
_BY_ROLE = {"user": 1.0, "assistant": 0.6, "tool": 0.4, "system": 0.0}


def text_of(line: SummaryLine) -> str:
    extract, turn = line
    if extract.written:
        return f"summary: {turn.gist}"
    if turn.tool:
        return f"{turn.who}: {turn.line}"
    return f"{turn.who}: {one_line(turn.text[extract.start : extract.end], _SENTENCE_CHARS)}"


def summarise(earlier: Sequence[SummaryLine], moved: Sequence[Turn]) -> list[SummaryLine]:
    """Extend a summary with the moved turns. The result is oldest first, and within SUMMARY_CHARS."""
    opening = None if earlier else next((turn for turn in moved if turn.role == "user"), None)
    offered = [(_faded(extract, turn), turn) for extract, turn in earlier]
    for turn in moved:
        best = sorted(_extracts(turn, turn is opening), key=lambda extract: -extract.weight)[:_BEST_OF_A_TURN]
        offered += [(extract, turn) for extract in sorted(best, key=lambda extract: extract.start)]
    chosen: dict[int, set[str]] = {}
    room = SUMMARY_CHARS
    # Of two that say the same, the later is the one that still holds.
    for place in sorted(range(len(offered)), key=lambda place: (-offered[place][0].weight, -place)):
        text = text_of(offered[place])
        if chars(text) >= room:
            continue
        held = set(terms(text.partition(": ")[2]))
        if len(held) >= _LEAST_TERMS and all(
            len(held & other) <= _REPEAT * len(held) for other in chosen.values()
        ):
            chosen[place] = held
            room -= chars(text) + 1
    return [offered[place] for place in sorted(chosen)]


def _faded(extract: Extract, turn: Turn) -> Extract:
    """Lower an old line's weight, unless it is a constraint from the user: those do not age."""
    if turn.role == "user" and _CONSTRAINT.search(turn.text, extract.start, extract.end):
        return extract
    return evolve(extract, weight=round(extract.weight * _FADING, 3))


def _extracts(turn: Turn, is_opening: bool) -> Iterator[Extract]:
    if turn.role == "tool":
        # Output is not to be trusted as a statement, so only the fact of a failure is kept.
        if turn.outcome == "failed":
            yield Extract(turn.turn_id, 0, 0, 2 * _BY_ROLE["tool"])
        return
    prose = _CODE_BLOCK.sub(lambda block: "\n" * len(block[0]), turn.text)
    for place, sentence in enumerate(islice(_SENTENCE.finditer(prose), _SENTENCES_OF_A_TURN)):
        weight = 1 + sum(worth for cue, worth in _CUES if cue.search(sentence[0]))
        if place == 0:
            weight += _OPENING_REQUEST if is_opening else 0.2
        elif sentence[0].endswith(("?", "？")):
            weight /= 2
        yield Extract(turn.turn_id, sentence.start(), sentence.end(), round(weight * _BY_ROLE[turn.role], 3))
