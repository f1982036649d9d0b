"""The frame around recalled text. Nothing that is stored can close it, or the host's own frame around it."""

from collections.abc import Sequence

from attrs import frozen

from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.compilation import fit, render
from ctx_runtime.compiler.manifest import Scenario
from ctx_runtime.text.frame import ADVICE, CLOSING, OPENING, disarmed
from ctx_runtime.text.strings import chars, cut

# Codex cuts a hook's text at about 10,000 bytes, and the others at 10,000 characters.
BYTE_LIMIT = 8900
_HEADLINE_CHARS = 120


@frozen
class Framed:
    text: str
    shown: tuple[Candidate, ...]


def frame(
    offered: Sequence[Candidate],
    advice: Sequence[str],
    budget: int,
    scenario: Scenario = "unknown",
    headline: Candidate | None = None,
    byte_limit: int = BYTE_LIMIT,
) -> Framed:
    """All within the budget, the frame too.

    Advice is never cut, and takes at most half if there is data. The headline is served before the rest.
    """
    budget = min(budget, byte_limit)
    lines: list[str] = []
    for line in (ADVICE + line for line in advice):
        if chars("\n".join([*lines, line])) <= (budget // 2 if offered or headline else budget):
            lines.append(line)
    room = budget - chars("\n".join([*lines, OPENING, "", CLOSING]))
    while room > 0:
        head = cut(headline.text, min(room, max(room // 4, _HEADLINE_CHARS))) if headline else ""
        fitted = fit(offered, max(room - chars(head) - bool(head), 0), scenario)
        if not (body := "\n".join(filter(None, (head, render(fitted))))):
            break
        text = "\n".join([*lines, OPENING, disarmed(body), CLOSING])
        if (size := len(text.encode())) <= byte_limit:
            return Framed(text, tuple(filter(None, (headline, *(p.candidate for p in fitted if p.shown)))))
        room = min(room, chars(body)) * byte_limit // size - 20
    return Framed("\n".join(lines), ())
