"""The life of a Memory.

A claim starts as a candidate, and only a verified one is ever handed to an agent. Only the archive and a
rejection can be left again: a retired claim that turns out true after all is learned again, so its trail
stays honest. A person may also take back their latest verdict on a record; see `memory.undo`.

    candidate --verify--> verified --retire, supersede, merge, expire, finish, archive--> retired
        \\------reject--> rejected            archived --restore--> verified
    rejected --reopen--> candidate

Retired is `deprecated` for Knowledge and `obsolete` for a Deadend, as in the v1 format, and `retired_as`
says in which way.
"""

from typing import Any, Literal, NamedTuple

from attrs import evolve

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.memory import INTENT, Ending, Governance, Knowledge, Memory, type_of

# What a caller may ask for by name. The rest follow from another record, or from the clock.
Asked = Literal["verify", "reject", "retire", "archive", "restore", "finish"]
Transition = Asked | Literal["supersede", "merge", "expire", "reopen"]


class _Step(NamedTuple):
    sources: tuple[str, ...]
    target: str
    ending: Ending | None = None
    # Given when the caller gives none. Without it, the caller must.
    reason: str | None = None


_STEPS: dict[Transition, _Step] = {
    "verify": _Step(("candidate",), "verified"),
    "reject": _Step(("candidate",), "rejected"),
    "retire": _Step(("verified",), "retired"),
    "archive": _Step(("verified",), "retired", "archived", "Archived"),
    "restore": _Step(("archived",), "verified"),
    "reopen": _Step(("rejected",), "candidate"),
    "finish": _Step(("verified",), "retired", "done", "Done"),
    "supersede": _Step(("verified", "candidate"), "retired", "superseded", "Superseded"),
    "merge": _Step(("verified", "candidate"), "retired", "merged", "Merged"),
    "expire": _Step(("verified", "candidate"), "retired", "expired", "Its time ran out"),
}
_RETIRED = {"knowledge": "deprecated", "deadend": "obsolete"}
_VERIFIED_CONFIDENCE = 0.8


def state_of(memory: Memory) -> str:
    """The status, or the way in which the record was retired."""
    return memory.status if is_open(memory) else memory.retired_as or memory.status


def is_open(memory: Memory) -> bool:
    return memory.status in ("candidate", "verified")


def after(memory: Memory, transition: Transition, at: str, reason: str | None = None) -> Memory:
    """The Memory after the transition, without its new revision. A repeated one does nothing."""
    step, state = _STEPS[transition], state_of(memory)
    status = _RETIRED[memory.KIND] if step.target == "retired" else step.target
    target = step.ending or status
    if status == "verified" and memory.has_expired(at):
        raise InvalidRequest(f"{memory.key} expired at {memory.expires_at}; remember it again")
    if state == target:
        return memory
    if state not in step.sources:
        article = "an" if step.sources[0] == "archived" else "a"
        raise InvalidRequest(
            f"{memory.key} is {state}; only {article} {step.sources[0]} record can become {target}"
        )
    if transition == "finish" and type_of(memory) != INTENT:
        raise InvalidRequest(f"{memory.key} is not an intent, so it cannot be done; archive it instead")
    changes: dict[str, Any] = {"status": status, "updated_at": at, "retired_as": step.ending}
    if status not in ("verified", "candidate"):
        if not (why := (reason or "").strip() or step.reason):
            raise InvalidRequest(f"say why {memory.key} is {target}, with --reason")
        changes["governance"] = Governance(reason=why, transitioned_at=at)
        memory = memory.with_approval(None)
    elif status == "verified" and isinstance(memory, Knowledge):
        changes["confidence"] = max(memory.confidence, _VERIFIED_CONFIDENCE)
    if transition in ("restore", "reopen"):
        changes["governance"] = None
    return evolve(memory, **changes)


def as_of(memory: Memory, now: str) -> Memory:
    """The Memory as it stands now: expiry does not wait for a write."""
    if memory.expires_at and is_open(memory) and memory.has_expired(now):
        return after(memory, "expire", memory.expires_at)
    return memory
