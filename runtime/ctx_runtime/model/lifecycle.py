"""The life of a Memory.

A claim starts as a candidate, and only a verified one is ever handed to an agent. Nothing leaves
a final status: a claim that turns out true again is learned again, so its trail stays honest.

    candidate --verify--> verified --retire--> deprecated (Knowledge) or obsolete (Deadend)
        \\------reject--> rejected
"""

from typing import Any, Literal

from attrs import evolve

from ctx_runtime.errors import InvalidRequest
from ctx_runtime.model.memory import Governance, Knowledge, Memory

Transition = Literal["verify", "reject", "retire"]

_TRANSITIONS: dict[tuple[str, Transition], tuple[str, str]] = {
    ("knowledge", "verify"): ("candidate", "verified"),
    ("knowledge", "reject"): ("candidate", "rejected"),
    ("knowledge", "retire"): ("verified", "deprecated"),
    ("deadend", "verify"): ("candidate", "verified"),
    ("deadend", "reject"): ("candidate", "rejected"),
    ("deadend", "retire"): ("verified", "obsolete"),
}
_VERIFIED_CONFIDENCE = 0.8


def after(memory: Memory, transition: Transition, at: str, reason: str | None = None) -> Memory:
    """The Memory after the transition, not yet sealed. A repeated transition returns it as it is."""
    source, target = _TRANSITIONS[memory.KIND, transition]
    if memory.status == target:
        return memory
    if memory.status != source:
        raise InvalidRequest(f"{memory.key} is {memory.status}; only a {source} record can become {target}")
    changes: dict[str, Any] = {"status": target, "updated_at": at}
    if transition != "verify":
        if not reason or not reason.strip():
            raise InvalidRequest(f"say why {memory.key} is {target}, with --reason")
        changes["governance"] = Governance(reason=reason.strip(), transitioned_at=at)
    elif isinstance(memory, Knowledge):
        changes["confidence"] = max(memory.confidence, _VERIFIED_CONFIDENCE)
    return evolve(memory, **changes)
