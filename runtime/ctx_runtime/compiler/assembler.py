"""The one assembler of text for a model: candidates go in, and text that fits a budget comes out.

`compile`, the Context Pack, every hook and the proxy differ only in the candidates that they offer and in the
options here. The same candidates and options always give the same bytes, so a host's prompt cache stays
valid.

Text that nobody asked for is framed as data, and nothing stored can close that frame. Only two things stand
outside it as instructions: our own advice, and the rules that the user has approved.
"""

from collections.abc import Sequence

from attrs import frozen

from ctx_runtime.compiler.budget import Claim, allocate
from ctx_runtime.compiler.candidates import Candidate
from ctx_runtime.compiler.intent import ALL_SECTIONS, priority
from ctx_runtime.compiler.manifest import Scenario, Section
from ctx_runtime.model.guards import GuardAction
from ctx_runtime.model.memory import Memory
from ctx_runtime.text.frame import ADVICE, CLOSING, OPENING, disarmed
from ctx_runtime.text.strings import chars, cut, printable

# Codex cuts a hook's text at about 10,000 bytes, and the others at 10,000 characters.
BYTE_LIMIT = 8900
# The part of that which rules may take.
RULES_LIMIT = 5000
FRAME_CHARS = chars(f"{OPENING}\n\n{CLOSING}")


# The least of a line's words, and of a rule's, that is worth showing.
_LEAST_WORDS, _LEAST_CHARS = 20, 40
_HEADLINE_CHARS = 120
_GUARD_CHARS = 1000
# What the task keeps for its title, however long the pins are.
_TITLE_CHARS = 100
_RULES_HEADING = f"{ADVICE}the user's rules, which hold for this whole conversation:"


@frozen
class Fitted:
    """A candidate and what the budget made of it. `shown` is empty if it was left out."""

    candidate: Candidate
    priority: int
    text: str
    shown: str


@frozen(kw_only=True)
class Frame:
    """The frame and the advice before it are paid for out of the budget."""

    # Whole lines or none.
    advice: Sequence[str] = ()
    # By default half the budget, or all of it if there are no candidates.
    advice_budget: int | None = None
    byte_limit: int = BYTE_LIMIT


@frozen
class Assembly:
    text: str
    pieces: Sequence[Fitted] = ()

    @property
    def shown(self) -> list[Candidate]:
        return [piece.candidate for piece in self.pieces if piece.shown]


def assemble(
    offered: Sequence[Candidate],
    budget: int,
    scenario: Scenario = "unknown",
    *,
    order: Sequence[Section] | None = None,
    frame: Frame | None = None,
) -> Assembly:
    """At most `budget` chars. Sections stand by priority, or in the `order` given."""
    if frame is None:
        return _body(offered, budget, scenario, order)
    budget = min(budget, frame.byte_limit)
    for_advice = (budget // 2 if offered else budget) if frame.advice_budget is None else frame.advice_budget
    lines: list[str] = []
    for line in (ADVICE + line for line in frame.advice):
        if chars("\n".join([*lines, line])) <= for_advice:
            lines.append(line)
    room = budget - FRAME_CHARS - sum(chars(line) + 1 for line in lines)
    # The budget is in chars and the host's limit in bytes, so text that is not ASCII may need another try.
    while room > 0 and (body := _body(offered, room, scenario, order)).text:
        text = "\n".join([*lines, OPENING, disarmed(body.text), CLOSING])
        if (size := len(text.encode())) <= frame.byte_limit:
            return Assembly(text, body.pieces)
        room = min(room, chars(body.text)) * frame.byte_limit // size - 20
    return Assembly("\n".join(lines))


def assemble_rules(rules: Sequence[Memory]) -> str:
    """The longest rules are cut before any is left out. The same rules give the same bytes."""
    lines = [(f"- [{rule.key}] ", disarmed(" ".join(printable(rule.text).split()))) for rule in rules]
    longest = min(max((chars(words) for _, words in lines), default=0), RULES_LIMIT)
    shown = len(lines)
    while shown:
        text = "\n".join([_RULES_HEADING, *(label + cut(words, longest) for label, words in lines[:shown])])
        if shown < len(lines) or any(chars(words) > longest for _, words in lines):
            text += f"\n{ADVICE}not all of that fitted; read the rules with `ctx memories --type rule`."
        if len(text.encode()) <= RULES_LIMIT:
            return text
        if longest > _LEAST_CHARS:
            longest = max(longest * 9 // 10, _LEAST_CHARS)
        else:
            shown = shown * 9 // 10
    return ""


def assemble_guard(action: GuardAction, rule: Memory) -> str:
    """The reason that a guard gives: to the user when it asks, and to the model when it refuses."""
    words = cut(disarmed(" ".join(printable(rule.text).split())), _GUARD_CHARS)
    if action == "ask":
        return f"{ADVICE}this needs the user's approval, by the rule [{rule.key}]: {words}"
    return f"{ADVICE}refused by the user's rule [{rule.key}]: {words}\nDo not work around it."


def _body(
    offered: Sequence[Candidate], budget: int, scenario: Scenario, order: Sequence[Section] | None
) -> Assembly:
    """A headline is served first, then the pins, and the rest share what those leave."""
    head: list[Fitted] = []
    if headline := next((candidate for candidate in offered if candidate.is_headline), None):
        shown = cut(headline.text, min(budget, max(budget // 4, _HEADLINE_CHARS)))
        head, budget = [Fitted(headline, 0, headline.text, shown)], max(budget - chars(shown) - 1, 0)
    pinned: list[Fitted] = []
    if pins := [candidate for candidate in offered if candidate.section == "pin"]:
        has_task = any(candidate.section == "summary" for candidate in offered)
        pinned = _fit(pins, budget - has_task * min(_TITLE_CHARS, budget // 2))
        spent = chars(_render(pinned))
        budget = max(budget - (spent and spent + 2), 0)
    pieces = pinned + _fit([c for c in offered if c.section != "pin" and c is not headline], budget, scenario)
    if order:
        places = {candidate.id: place for place, candidate in enumerate(offered)}
        pieces.sort(key=lambda piece: (order.index(piece.candidate.section), places[piece.candidate.id]))
    text = "\n".join(filter(None, (*(piece.shown for piece in head), _render(pieces))))
    return Assembly(text, head + pieces)


def _fit(offered: Sequence[Candidate], budget: int, scenario: Scenario = "unknown") -> list[Fitted]:
    """Rank the candidates, and give each its part of the budget. Equals keep their order."""
    ranked = sorted(
        ((priority(scenario, c.section, c.fields[0] if c.fields else ""), c, c.text) for c in offered),
        key=lambda entry: (-entry[0], -entry[1].score),
    )
    claims = [
        Claim(c.section, chars(text), chars(c.label) + _LEAST_WORDS, c.vital, 1) for _, c, text in ranked
    ]
    # Each line pays for its own end and each heading for a blank line, though the text ends in neither.
    headings = {str(section): len(spec.heading) + 2 for section, spec in ALL_SECTIONS.items()}
    granted = allocate(claims, budget + 2, headings)
    return [
        Fitted(c, rank, text, cut(text, size)) for (rank, c, text), size in zip(ranked, granted, strict=True)
    ]


def _render(fitted: Sequence[Fitted]) -> str:
    """The text that a model reads: one heading for each section, the task always first."""
    sections: dict[Section, list[str]] = {"summary": []}
    for piece in fitted:
        if piece.shown:
            sections.setdefault(piece.candidate.section, []).append(piece.shown)
    blocks = ([ALL_SECTIONS[name].heading, *lines] for name, lines in sections.items() if lines)
    return "\n\n".join(map("\n".join, blocks))
