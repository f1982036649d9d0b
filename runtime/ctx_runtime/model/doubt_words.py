"""A `reviewNeeded` in words. It takes JSON, so that the CLI's views need not import the model."""

from collections.abc import Mapping
from typing import Any


def doubt_in_words(doubt: Mapping[str, Any], most: int | None = None) -> str:
    """`most` limits how many paths or premises are named."""
    if doubt["reason"] == "reported_wrong":
        return "reported as wrong, needs review"
    if doubt["reason"] == "premise_retired":
        return f"needs review: it rests on {', '.join(doubt['premises'][:most])}, now retired"
    what = "deleted" if doubt["reason"] == "evidence_deleted" else "changed"
    return f"may be stale, needs review: {', '.join(doubt['paths'][:most])} {what}"
