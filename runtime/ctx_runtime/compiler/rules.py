"""Active rules as an agent is told them. The user approved each, so they stand outside the frame."""

from collections.abc import Sequence

from ctx_runtime.model.memory import Memory
from ctx_runtime.text.frame import ADVICE, disarmed
from ctx_runtime.text.strings import chars, cut, printable

# Of what a host takes from a hook, in bytes.
RULES_LIMIT = 5000
_LEAST_CHARS = 40
_HEADING = f"{ADVICE}the user's rules, which hold for this whole conversation:"


def rules_text(rules: Sequence[Memory]) -> str:
    """The longest rules are cut before any is left out. The same rules give the same bytes."""
    lines = [(f"- [{rule.key}] ", disarmed(" ".join(printable(rule.text).split()))) for rule in rules]
    longest = min(max((chars(words) for _, words in lines), default=0), RULES_LIMIT)
    shown = len(lines)
    while shown:
        text = "\n".join([_HEADING, *(label + cut(words, longest) for label, words in lines[:shown])])
        if shown < len(lines) or any(chars(words) > longest for _, words in lines):
            text += f"\n{ADVICE}not all of that fitted; read the rules with `ctx memories --type rule`."
        if len(text.encode()) <= RULES_LIMIT:
            return text
        if longest > _LEAST_CHARS:
            longest = max(longest * 9 // 10, _LEAST_CHARS)
        else:
            shown = shown * 9 // 10
    return ""
