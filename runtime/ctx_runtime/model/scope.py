"""Limits on what an outside edit may do to a Memory.

Anything that can write a v1 file, a Markdown file or an export can edit a Memory. Such an edit may change the
claim. It may not widen a scope that is tied to an id, lower the sensitivity, raise the trust or approve a
rule.
"""

from typing import Any

from attrs import evolve

from ctx_runtime.model.convert import json_fields, json_key, to_json
from ctx_runtime.model.memory import MEMORY_CLASSES, Memory
from ctx_runtime.model.provenance import least, strictest

# The keys of a Memory in the v1 format, which is closed, and those that this store adds to any record.
_V1_KEYS = (
    *("knowledgeId", "kind", "statement", "confidence", "sourceContextIds", "sourceSnapshotIds"),
    *("deadendId", "attempt", "reason", "sourceContextId", "sourceSnapshotId"),
    *("supportingEvidence", "observedEvidence", "scope", "status", "applicability", "governance"),
    *("createdAt", "updatedAt"),
)
STORE_KEYS = ("revision", "parentRevision", "earlierRevisions", "fingerprints", "anchors", "conflictsWith")
# The fields that a tool which knows only the v1 format drops, by their keys.
FIELDS_BEYOND_V1 = {
    json_key(field): field.name
    for cls in MEMORY_CLASSES.values()
    for field in json_fields(cls)
    if json_key(field) not in (*_V1_KEYS, *STORE_KEYS, "reviewNeeded")
}
# These describe one status or one scope, which such a tool may have changed, so they are not put back.
_NOT_RESTORED = ("scope_id", "superseded_by", "retired_as", "dispute", "approval")


def is_within(scope: tuple[str, str | None], other: Memory) -> bool:
    """Whether a (scope, scope id) pair is visible to nobody who cannot see the other record."""
    return other.scope_id is None or scope == (other.scope, other.scope_id)


def confined(incoming: Memory, current: Memory) -> Memory:
    """The incoming edit, with every change that an outside edit may not make undone.

    If there is none it is returned as it is, and otherwise as a further revision of itself.
    """
    changes: dict[str, Any] = {}
    if incoming.parent_revision is None and to_json(incoming).keys().isdisjoint(FIELDS_BEYOND_V1):
        # Its writer knows only the v1 format, and has not meant to drop the rest.
        dropped = set(FIELDS_BEYOND_V1.values()).difference(_NOT_RESTORED)
        changes = {name: kept for name in dropped if (kept := getattr(current, name, None))}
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
