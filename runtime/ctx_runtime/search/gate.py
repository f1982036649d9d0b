"""Whether a hit is good enough to give to an agent that did not ask for it."""

GATE = 1.0
# Beside a far better Memory, one that clears the gate is seldom relevant.
COMPANION = 0.84


def passes(relevance: float, best: float = 0) -> bool:
    """`best` is the relevance of the best hit that is given, or was given, for the same text."""
    return relevance >= max(GATE, COMPANION * best)
