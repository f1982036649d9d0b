"""What the doctor can find."""

from typing import Literal

from attrs import frozen

FIX = "run `ctx doctor --fix`"


@frozen
class Finding:
    check: str
    # Only a problem makes the store unhealthy.
    level: Literal["problem", "warning"]
    message: str
    remedy: str
