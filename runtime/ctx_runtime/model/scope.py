"""How far a Memory reaches, and the rule that nothing from outside takes it further."""

from typing import Any

from attrs import evolve

from ctx_runtime.model.convert import to_json
from ctx_runtime.model.memory import OWN_KEYS, Memory
from ctx_runtime.model.provenance import least, strictest

_UNKNOWN_TO_V1 = (
    *("source", "trust", "sensitivity", "source_turn_ids", "title", "tags", "cues", "triggers", "expires_at"),
    *("reinforced", "supersedes", "rests_on", "outlived", "reasons", "alternatives", "from_team"),
)


def is_within(scope: tuple[str, str | None], other: Memory) -> bool:
    """Whether a scope, with its id, reaches nobody whom the other record does not."""
    return other.scope_id is None or scope == (other.scope, other.scope_id)


def confined(incoming: Memory, current: Memory) -> Memory:
    """An edit from outside, less whatever would widen the record, vouch for it or make it an active rule.

    It comes back as it is if it does none of that, and otherwise as a further revision of itself.
    """
    changes: dict[str, Any] = {}
    if incoming.parent_revision is None and to_json(incoming).keys().isdisjoint(OWN_KEYS):
        # Its writer knows only the v1 format, and has not meant to drop the rest.
        changes = {name: kept for name in _UNKNOWN_TO_V1 if (kept := getattr(current, name, None))}
        changes = {name: kept for name, kept in changes.items() if kept != getattr(incoming, name)}
    if not is_within((incoming.scope, incoming.scope_id), current):
        changes |= {"scope": current.scope, "scope_id": current.scope_id}
    if strictest((incoming.sensitivity, current.sensitivity)) != (incoming.sensitivity or "normal"):
        changes["sensitivity"] = current.sensitivity
    if least((incoming.trusted, current.trusted)) != incoming.trusted:
        changes |= {"source": current.source, "trust": current.trust}
    if incoming.local_approval and incoming.local_approval != current.local_approval:
        return evolve(incoming, **changes).with_approval(None).sealed()
    return evolve(incoming, **changes).sealed() if changes else incoming
