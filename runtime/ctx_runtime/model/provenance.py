"""A Memory's source, the trust that follows from it, and the destinations that its sensitivity allows."""

from collections.abc import Iterable
from typing import Literal, get_args

# `unknown` is what a record has that was written without one, as by the TypeScript tool.
Source = Literal["user", "agent", "model", "tool", "web", "import", "unknown"]
Trust = Literal["low", "medium", "high"]
Sensitivity = Literal["normal", "private", "secret"]
Destination = Literal["injection", "remote_model", "team"]

# The channels on which a person acts. No other can make a rule active.
PERSONAL_CHANNELS = ("cli", "panel")

TRUST_OF: dict[Source, Trust] = {
    "user": "high",
    "agent": "medium",
    "model": "medium",
    "import": "medium",
    "unknown": "medium",
    "tool": "low",
    "web": "low",
}
_OPEN_TO: dict[Sensitivity, tuple[Destination, ...]] = {
    "normal": ("injection", "remote_model", "team"),
    "private": ("injection",),
    "secret": (),
}


def may_go(sensitivity: Sensitivity, destination: Destination) -> bool:
    return destination in _OPEN_TO[sensitivity]


def strictest(levels: Iterable[Sensitivity | None]) -> Sensitivity:
    return max((level or "normal" for level in levels), key=get_args(Sensitivity).index)


def least(levels: Iterable[Trust]) -> Trust:
    return min(levels, key=get_args(Trust).index)


def source_on(channel: str, claimed: Source | None = None) -> Source:
    """The source to record. Any caller may name one, but only a person's channel may claim `user`."""
    if channel in PERSONAL_CHANNELS:
        return claimed or "user"
    return "agent" if claimed in (None, "user") else claimed
