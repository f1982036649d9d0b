"""What a check of `ctx doctor` reports. It lies below the features and the hosts, which all yield these."""

from typing import Literal

from attrs import frozen

FIX = "run `ctx doctor --fix`"
FindingLevel = Literal["problem", "warning"]


@frozen
class Finding:
    check: str
    # Only a problem makes the store unhealthy.
    level: FindingLevel
    message: str
    remedy: str


def finding_from(check: str, level: FindingLevel, error: object, default_remedy: str) -> Finding:
    """Split an error's message, which by convention reads "what is wrong; what to do"."""
    message, _, remedy = str(error).partition("; ")
    return Finding(check, level, message, remedy or default_remedy)
