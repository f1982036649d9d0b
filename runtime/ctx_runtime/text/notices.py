"""Describe drift and staleness in words. These take JSON, so the command line need not load the model."""

from collections.abc import Mapping
from typing import Any

_FILES_NAMED = 8


def describe_drift(drift: Any) -> str:
    """Empty if nothing has moved."""
    ahead, behind, files = drift["commitsAhead"], drift["commitsBehind"], drift["changedFiles"]
    parts = []
    if ahead is None:
        parts.append("its commit is not in this repository's history")
    if ahead:
        parts.append(f"{ahead:,} new commit{'s' * (ahead > 1)}")
    if behind:
        parts.append(f"{behind:,} of its commits {'are' if behind > 1 else 'is'} not here")
    if files:
        more = len(files) - _FILES_NAMED
        parts.append(
            f"changed {', '.join(files[:_FILES_NAMED])}" + (f" and {more:,} more" if more > 0 else "")
        )
    return "; ".join(parts)


def describe_staleness(review: Mapping[str, Any], most: int | None = None) -> str:
    """`most` limits how many paths or premises are named."""
    if review["reason"] == "reported_wrong":
        return "reported as wrong, needs review"
    if review["reason"] == "premise_retired":
        return f"needs review: it rests on {', '.join(review['premises'][:most])}, now retired"
    if changes := review.get("changes"):
        summaries = "; ".join(change["summary"] for change in changes[:most])
        return (
            f"may be stale: {summaries}" if review.get("soft") else f"may be stale, needs review: {summaries}"
        )
    what = "deleted" if review["reason"] == "evidence_deleted" else "changed"
    return f"may be stale, needs review: {', '.join(review['paths'][:most])} {what}"


def changed_lines(review: Mapping[str, Any] | None) -> list[str]:
    """The lines of code behind a flag."""
    return [line for change in (review or {}).get("changes", ()) for line in change.get("diff", ())]


def describe_anchor(anchor: Mapping[str, Any]) -> str:
    return f"{anchor['symbol']} in {anchor['path']}" if "symbol" in anchor else str(anchor["path"])
