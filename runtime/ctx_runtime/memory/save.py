"""Save a new Memory. Commands, agents and extraction all do it here; imports go through the merge rule.

Appending each claim as it comes would fill the store with repeats, and let a model bring back what the user
rejected. So a draft is first compared with the records that share most of its words, and one of three things
happens:

1. An open record has the same text and scope. It is *reinforced*: its count rises, and no record is added.
2. Only a rejected or retired record has, and a model proposed the draft. The draft is *declined*.
3. Otherwise the draft is *created*, and the reply lists records that resemble or contradict it.

Deriving a record never loosens it. It is as sensitive as anything that it supersedes or rests on, no more
trusted than its premises, and never wider in scope. Nothing here writes: the caller appends the events.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, Literal

from attrs import evolve, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.memory import transitions
from ctx_runtime.memory.access import OPEN_STATUSES, Memories
from ctx_runtime.memory.anchors import MemoryAnchors
from ctx_runtime.memory.approval import approved, by_a_person, is_active_rule
from ctx_runtime.memory.guards import require_enforceable
from ctx_runtime.memory.policy import needs_review
from ctx_runtime.memory.rules import PIN
from ctx_runtime.memory.similarity import Similar, Statement, nearest, plain
from ctx_runtime.model import lifecycle
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import Event, stored
from ctx_runtime.model.kinds import strings_in
from ctx_runtime.model.memory import DECISION, INTENT, RULE, Knowledge, Memory, type_of
from ctx_runtime.model.provenance import least, source_on, strictest
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import unfiltered_anywhere
from ctx_runtime.text.secrets import looks_secret
from ctx_runtime.text.strings import cut

# `declined`: a model proposed again what was rejected or retired, and that record is the result.
Outcome = Literal["created", "reinforced", "declined"]

# A record of one of these types is a duplicate only of the same type: a rule never merges into a fact.
_DISTINCT_TYPES = (RULE, INTENT, DECISION, PIN)
_MOST_SIMILAR = 3
_SIMILAR_CHARS = 200
_CONFIDENCE_GAINED = 0.25
SECRET_WARNING = (
    "this looks like a secret. It is kept as typed, and never goes to a team or a remote model; "
    "to keep it from agents too, run `ctx edit {id} --sensitivity secret`"
)
_EXPIRED_WARNING = "its expiry has passed already, so it is kept as expired and never recalled"
_RULE_WARNING = "this rule is a candidate until the user approves it: `ctx knowledge verify {id}`"


@frozen
class SavedMemory:
    memory: Memory
    outcome: Outcome
    events: tuple[Event, ...] = ()
    similar: tuple[Similar, ...] = ()
    warning: str | None = None
    # Names in it that it was not anchored to, because several definitions have them.
    ambiguous: tuple[str, ...] = ()

    @property
    def notices(self) -> Json:
        """Extra keys for the reply. They reach the caller, and are not written to the journal."""
        notices = {
            "similar": [to_json(s) for s in self.similar],
            "warning": self.warning,
            "ambiguous": list(self.ambiguous),
        }
        return {"outcome": self.outcome} | {key: value for key, value in notices.items() if value}


def save_memory(store: Reader, caller: Caller, draft: Memory, *, verified: bool = False) -> SavedMemory:
    """Store a draft (an unsealed candidate), or reinforce the record that already says the same.

    `verified` asks that it take effect at once, and `policy` says whether it may. Drafts in one request are
    not compared with each other.
    """
    draft = with_provenance(store, caller, draft)
    require_enforceable(draft)
    if draft.has_expired(caller.now):
        late = lifecycle.after(draft, "expire", caller.now).sealed()
        return SavedMemory(late, "created", (stored("learned", late),), warning=_EXPIRED_WARNING)
    is_rule = type_of(draft) == RULE
    verify = not needs_review(caller, draft, proposed=not verified)
    near = [lifecycle.as_of(other, caller.now) for other in nearest(store, draft)]
    memories = Memories(store, caller, statuses=OPEN_STATUSES, any_branch=True, scope_id=draft.scope_id)
    # Saying a team's candidate again must not activate it.
    near = [other for other in near if memories.for_lookup().hidden_because(other) != "status_not_verified"]
    duplicates = [other for other in near if _is_duplicate(draft, other)]
    duplicate = max(
        filter(lifecycle.is_open, duplicates),
        key=lambda duplicate: duplicate.status == "verified",
        default=None,
    )
    if duplicate is None and duplicates and draft.source == "model":
        return SavedMemory(duplicates[0], "declined")
    memory = _reinforced(store, caller, duplicate, draft, verify) if duplicate else draft
    anchors = MemoryAnchors(store, caller)
    if verify and (memory.status == "candidate" or is_rule):
        memory = lifecycle.after(evolve(memory, dispute=None), "verify", caller.now)
        memory = transitions.activated(store, caller, memory, anchors)
    memory = memory.sealed()
    events = [
        *(transitions.superseding(store, caller, memory) if verify else ()),
        stored("reinforced" if duplicate else "learned", memory),
    ]
    touched = {event.record_id for event in events}
    expired = [event for event in transitions.expiries(store, caller.now) if event.record_id not in touched]
    warning = _RULE_WARNING if verified and is_rule and memory.status == "candidate" else None
    warning = SECRET_WARNING if memory.sensitivity == "private" and holds_a_secret(draft) else warning
    return SavedMemory(
        memory,
        "reinforced" if duplicate else "created",
        (*expired, *events),
        _similar(memory, (other for other in near if other.key not in touched and other in memories)),
        warning and warning.format(id=memory.key),
        anchors.ambiguous,
    )


def with_provenance(store: Reader, caller: Caller, draft: Memory) -> Memory:
    """The draft with its source, and with the trust and sensitivity that it inherits."""
    replaced = [Memories(store, caller).to_change(memory_id) for memory_id in draft.supersedes]
    premises = [require_premise(store, memory_id) for memory_id in draft.rests_on]
    for old in replaced:
        if not lifecycle.is_open(old):
            successor = f"; {old.superseded_by} took its place" if old.superseded_by else ""
            raise InvalidRequest(f"{old.key} is {lifecycle.state_of(old)} already{successor}")
    for premise in premises:
        if not lifecycle.is_open(premise):
            raise InvalidRequest(f"{premise.key} is {lifecycle.state_of(premise)}, so nothing can rest on it")
    for origin in (*replaced, *premises):
        transitions.require_within(origin, (draft.scope, draft.scope_id))
    draft = evolve(
        draft, source=source_on(caller.channel, None if draft.source == "unknown" else draft.source)
    )
    inherited = [origin.sensitivity for origin in (draft, *replaced, *premises)]
    return evolve(
        draft,
        trust=least(origin.trusted for origin in (draft, *premises)),
        sensitivity=strictest([*inherited, "private" if holds_a_secret(draft) else None]),
    )


def require_premise(store: Reader, memory_id: str) -> Memory:
    """Find a record to rest on, in this store or the user's. Raises NotFound."""
    if premise := unfiltered_anywhere(store, memory_id):
        return premise
    raise NotFound(f"there is no Memory {memory_id[:80]!r} to rest on; `ctx memories` lists them")


def holds_a_secret(memory: Memory) -> bool:
    """In any field of what it says. Remarks on it, and where it applies, do not make it private."""
    said = to_json(evolve(memory, dispute=None, governance=None, applicability=None))
    return looks_secret("\n".join(strings_in(said, ["text", "reference"])))


def merged_with(memory: Memory, others: Sequence[Memory]) -> Memory:
    """The record with the others' lists, such as tags, guards and evidence, and the strictest sensitivity."""
    lists = [
        "tags",
        "cues",
        "triggers",
        "guards",
        "source_turn_ids",
        "rests_on",
        "supersedes",
        memory.EVIDENCE_FIELD,
    ]
    joined: dict[str, Any] = {
        name: _joined(getattr(record, name) for record in (memory, *others)) for name in lists
    }
    for links in ("rests_on", "supersedes"):
        joined[links] = tuple(link for link in joined[links] if link != memory.key)
    return evolve(memory, sensitivity=strictest(r.sensitivity for r in (memory, *others)), **joined)


def _is_duplicate(draft: Memory, other: Memory) -> bool:
    types = {type_of(draft), type_of(other)}
    reach = [(m.scope, m.scope_id, m.applies.branches, set(m.applies.paths)) for m in (draft, other)]
    return (
        reach[0] == reach[1]
        and (len(types) == 1 or types.isdisjoint(_DISTINCT_TYPES))
        and plain(draft.text) == plain(other.text)
        and other.key not in draft.supersedes
    )


def _reinforced(store: Reader, caller: Caller, duplicate: Memory, draft: Memory, verify: bool) -> Memory:
    """Fold a draft into its duplicate. A mere proposal cannot add tags or evidence to a verified record."""
    changes: dict[str, Any] = {"reinforced": duplicate.reinforced + 1, "updated_at": caller.now}
    if duplicate.status == "verified" and not verify:
        turns = _joined((duplicate.source_turn_ids, draft.source_turn_ids))
        sensitivity = strictest((duplicate.sensitivity, draft.sensitivity))
        return evolve(duplicate, source_turn_ids=turns, sensitivity=sensitivity, **changes)
    if least((duplicate.trusted, draft.trusted)) != draft.trusted:
        changes |= {"source": draft.source, "trust": draft.trust}
    if isinstance(duplicate, Knowledge) and isinstance(draft, Knowledge):
        confidence = round(duplicate.confidence + _CONFIDENCE_GAINED * (1 - duplicate.confidence), 4)
        changes |= {"confidence": confidence, "kind": duplicate.kind if draft.kind == "fact" else draft.kind}
    # Remembering it again with no expiry removes the old expiry.
    expires_at = draft.expires_at if verify else draft.expires_at or duplicate.expires_at
    memory = evolve(
        merged_with(duplicate, [draft]),
        title=draft.title or duplicate.title,
        expires_at=expires_at,
        **changes,
    )
    return with_new_evidence(store, caller, duplicate, memory)


def with_new_evidence(store: Reader, caller: Caller, before: Memory, memory: Memory) -> Memory:
    """Update the anchors after an edit, and renew a rule's approval if a person made it.

    Other words are a correction, and are anchored to the code as it is now. No other edit clears a flag.
    """
    if memory.status != "verified":
        return memory
    anchors = MemoryAnchors(store, caller)
    if plain(memory.text) != plain(before.text) and memory.applies.covers_branch(caller.branch):
        memory = anchors.renewed(memory, before)
    else:
        memory = anchors.after_edit(before, memory)
    return approved(store, memory) if by_a_person(caller) and is_active_rule(store, before) else memory


def _similar(memory: Memory, near: Iterable[Memory]) -> tuple[Similar, ...]:
    statement = Statement(memory.text)
    found = [
        Similar(other.key, related, cut(other.text, _SIMILAR_CHARS))
        for other in islice(near, 2 * _MOST_SIMILAR)
        if (related := statement.relation(Statement(other.text)))
    ]
    return tuple(sorted(found, key=lambda similar: similar.relation != "contradiction")[:_MOST_SIMILAR])


def _joined(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for items in lists for item in items))
