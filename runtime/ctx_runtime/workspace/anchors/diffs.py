"""The few lines that show why an anchor does not hold."""

import difflib
from collections.abc import Sequence

from ctx_runtime.model.anchor import CodeAnchor
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import cut
from ctx_runtime.workspace.anchors.claims import topic_stems, word_stems
from ctx_runtime.workspace.anchors.mentions import is_in_text
from ctx_runtime.workspace.anchors.outline import Definition, FileOutline

_MOST_LINES = 8
_LINE_CHARS = 140

# A line's tokens, by which lines are compared, and its text.
CodeLine = tuple[tuple[str, ...], str]


def code_lines(outline: FileOutline, definitions: Sequence[Definition]) -> list[CodeLine]:
    """The lines of the definitions, or of the file, that hold any code."""
    by_line: dict[int, list[str]] = {}
    for token in outline.tokens_of(definitions) if definitions else outline.tokens:
        by_line.setdefault(token.line, []).append(token.text)
    texts, clean = outline.text.split("\n"), outline.scrubbed
    # A secret of several lines is recognised only as a whole.
    shown = (
        (tokens, text if (text := texts[line - 1]) in clean else scrub(text) if scrub(text) in clean else "…")
        for line, tokens in by_line.items()
    )
    return [(tuple(tokens), text.rstrip().expandtabs(2)) for tokens, text in shown]


def diff_lines(
    claim: str, anchor: CodeAnchor, old: Sequence[CodeLine] | None, new: Sequence[CodeLine]
) -> tuple[str, ...]:
    """Those that say most about the claim, in their order. With no `old`, lines as they are now."""
    hunks = [[f"  {text}"] for _, text in new]
    if old is not None:
        matcher = difflib.SequenceMatcher(None, [key for key, _ in old], [key for key, _ in new])
        hunks = [
            [*(f"- {text}" for _, text in old[a:b]), *(f"+ {text}" for _, text in new[c:d])]
            for tag, a, b, c, d in matcher.get_opcodes()
            if tag != "equal"
        ]
    stems = topic_stems(claim)

    def relevance(line: str) -> int:
        return 3 * sum(is_in_text(t.text, line) for t in anchor.terms) + len(stems & word_stems([line]))

    ranked = []
    for number, hunk in enumerate(hunks):
        scores = list(map(relevance, hunk))
        for sign in "-+ ":
            side = sorted((at for at, line in enumerate(hunk) if line[0] == sign), key=lambda at: -scores[at])
            # Taking turns keeps both sides of a long hunk in view.
            ranked += [(turn >= 3, -max(scores), number, turn, at) for turn, at in enumerate(side)]
    kept = sorted((number, at) for _, _, number, _, at in sorted(ranked)[:_MOST_LINES])
    lines = [hunks[number][at] for number, at in kept]
    indent = min((len(line) - len(line[2:].lstrip()) for line in lines), default=2)
    return tuple(_printable(cut(line[:2] + line[indent:], _LINE_CHARS)) for line in lines)


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)
