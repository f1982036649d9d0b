"""What one file says of one anchor, and as much of that as can be told without parsing the file."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.anchor import AnchorTerm, CodeAnchor, CodeChange
from ctx_runtime.model.convert import OPTIONAL
from ctx_runtime.text.strings import cut
from ctx_runtime.workspace.anchors.mentions import is_in_text

_TERM_CHARS = 60


@frozen
class AnchorFinding:
    # `absent`: the symbol is not in this file, or not as the claim has it, and may be in another.
    state: Literal["holds", "changed", "absent", "unknown"]
    change: CodeChange | None = field(default=None, metadata=OPTIONAL)


def own_name(anchor: CodeAnchor) -> str:
    return (anchor.symbol or "").rpartition(".")[2]


def by_text(anchor: CodeAnchor, path: str, text: str) -> AnchorFinding:
    """Only a word that is nowhere in the file is certain. Anything else is unknown, which is no alarm."""
    if anchor.symbol and not is_in_text(own_name(anchor), text):
        return AnchorFinding("unknown" if anchor.inferred and path == anchor.path else "absent")
    for term in anchor.terms:
        if not is_in_text(term.text, text):
            return AnchorFinding("absent" if anchor.symbol else "changed", missing_term(anchor, path, term))
    return AnchorFinding("unknown")


def missing_term(anchor: CodeAnchor, path: str, term: AnchorTerm) -> CodeChange:
    text = cut(term.text, _TERM_CHARS)
    said = {
        "call": f"no longer calls {text}",
        "parameter": f"no longer takes {text}",
        "value": "has another value" if term.text == own_name(anchor) else f"gives {text} another value",
        "name": f"no longer has {text}",
    }
    return contradiction(anchor, path, said.get(term.role, f'no longer has "{text}"'))


def contradiction(anchor: CodeAnchor, path: str, what: str) -> CodeChange:
    subject = f"{anchor.symbol} in {path}" if anchor.symbol else path
    return CodeChange(path, "contradicted", f"{subject} {what}", anchor.symbol)
