"""A lasting claim: Knowledge, or a Deadend. Both follow one lifecycle."""

from collections.abc import Iterable
from typing import ClassVar, Literal, Self

from attrs import evolve, field, frozen, validators

from ctx_runtime.base.clock import parse_time
from ctx_runtime.model.anchor import CodeAnchor
from ctx_runtime.model.convert import OPTIONAL, UNKNOWN_KEYS, Json
from ctx_runtime.model.evidence import Fingerprint, ReviewNeeded
from ctx_runtime.model.fields import LABEL, OPAQUE, REFERENCE, SEARCHED, SEARCHED_LAST
from ctx_runtime.model.provenance import TRUST_OF, Destination, Sensitivity, Source, Trust, may_go
from ctx_runtime.model.record import Record, Shareable, a_time, not_blank

MemoryKind = Literal["knowledge", "deadend"]
BranchMode = Literal["global", "exact"]
DETACHED = "detached"

# The kinds of Knowledge that do something. Any other kind is a label.
RULE, INTENT, DECISION = "rule", "intent", "decision"
# These need an id. Without one, as `learn` and the TypeScript tool write them, they are only labels.
NARROW_SCOPES = ("turn", "session", "agent")
# These reach every project from the user's store. In a project's store they too are labels.
USER_SCOPES = ("user", "global")
# The v1 format has one status for all of these: `deprecated` for Knowledge, `obsolete` for a Deadend.
Ending = Literal["archived", "expired", "superseded", "merged", "done"]


@frozen(kw_only=True)
class Applicability:
    project: bool = True
    branch_mode: BranchMode = "global"
    branches: tuple[str, ...] = field(default=(), metadata=OPTIONAL | LABEL)
    paths: tuple[str, ...] = field(default=(), metadata=OPTIONAL | REFERENCE)
    source_commit: str | None = field(default=None, metadata=OPTIONAL)
    unknown_keys: Json = field(factory=dict, metadata=UNKNOWN_KEYS, hash=False)

    def covers_branch(self, branch: str | None) -> bool:
        return self.branch_mode == "global" or (branch or DETACHED) in self.branches


@frozen(kw_only=True)
class Governance:
    reason: str
    transitioned_at: str
    unknown_keys: Json = field(factory=dict, metadata=UNKNOWN_KEYS, hash=False)


@frozen(kw_only=True)
class Dispute:
    """Someone said that the Memory is wrong, and no person has judged that yet."""

    reason: str
    at: str
    # The hash of the prompt with which it had last been given.
    prompt_hash: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)


@frozen(kw_only=True)
class _MemoryBase(Shareable):
    IN_FORCE = "verified"

    applicability: Applicability | None = field(default=None, metadata=OPTIONAL)
    created_at: str = field(validator=a_time)
    updated_at: str = field(validator=a_time)
    governance: Governance | None = field(default=None, metadata=OPTIONAL)
    fingerprints: tuple[Fingerprint, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)
    anchors: tuple[CodeAnchor, ...] = field(default=(), metadata=OPTIONAL | LABEL)
    scope_id: str | None = field(default=None, metadata=OPTIONAL)
    source: Source = field(default="unknown", metadata=OPTIONAL)
    trust: Trust | None = field(default=None, metadata=OPTIONAL)
    sensitivity: Sensitivity | None = field(default=None, metadata=OPTIONAL)
    source_turn_ids: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    title: str | None = field(default=None, metadata=OPTIONAL | SEARCHED)
    tags: tuple[str, ...] = field(default=(), metadata=OPTIONAL | SEARCHED)
    cues: tuple[str, ...] = field(default=(), metadata=OPTIONAL | SEARCHED)
    # Each as `kind:text`; see `model.triggers`.
    triggers: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    # Of a rule: the tool calls that it stops; see `model.guards`.
    guards: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    expires_at: str | None = field(default=None, metadata=OPTIONAL, validator=a_time)
    # How often the same claim was saved again.
    reinforced: int = field(default=0, metadata=OPTIONAL)
    supersedes: tuple[str, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)
    superseded_by: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)
    retired_as: Ending | None = field(default=None, metadata=OPTIONAL)
    # The ids of its premises, and of those retired ones without which a person has said that it holds.
    rests_on: tuple[str, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)
    outlived: tuple[str, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)
    dispute: Dispute | None = field(default=None, metadata=OPTIONAL)
    # Hashes of prompts with which it was given and had nothing to do; see `search.gate.prompt_hash`.
    irrelevant_to: tuple[str, ...] = field(default=(), metadata=OPTIONAL | OPAQUE)
    # What makes a rule active; see `memory.approval`.
    approval: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)
    # The record of which this one is a concurrent edit, kept for review.
    conflicts_with: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)
    # Derived for the caller's worktree each time the record is shown; never stored.
    review_needed: ReviewNeeded | None = field(default=None, metadata=OPTIONAL | OPAQUE)

    @property
    def applies(self) -> Applicability:
        """Records from before applicability existed hold everywhere."""
        return self.applicability or _EVERYWHERE

    @property
    def anchored_paths(self) -> tuple[str, ...]:
        """The files that it was tied to when it was verified."""
        return tuple(dict.fromkeys((*(a.path for a in self.anchors), *(f.path for f in self.fingerprints))))

    @property
    def trusted(self) -> Trust:
        return self.trust or TRUST_OF[self.source]

    @property
    def turned_down_for(self) -> tuple[str, ...]:
        """Hashes of the prompts with which it should not come again. A dispute's ends with the dispute."""
        disputed = self.dispute.prompt_hash if self.dispute else None
        return (*self.irrelevant_to, disputed) if disputed else self.irrelevant_to

    @property
    def local_approval(self) -> str | None:
        return (self.from_team or self).approval

    def with_approval(self, approval: str | None) -> Self:
        if self.from_team:
            return evolve(self, from_team=evolve(self.from_team, approval=approval))
        return evolve(self, approval=approval)

    def may_go(self, destination: Destination) -> bool:
        """Ask before the text leaves the store. What belongs to one conversation or agent joins no team."""
        return may_go(self.sensitivity or "normal", destination) and not (
            destination == "team" and self.scope_id
        )

    def has_tags(self, tags: Iterable[str]) -> bool:
        return {tag.casefold() for tag in tags} <= {tag.casefold() for tag in self.tags}

    def has_expired(self, now: str) -> bool:
        return self.expires_at is not None and parse_time(self.expires_at) <= parse_time(now)


_EVERYWHERE = Applicability()


@frozen(kw_only=True)
class Knowledge(_MemoryBase):
    KIND = "knowledge"
    ID_FIELD = "knowledge_id"
    EVIDENCE_FIELD: ClassVar[str] = "supporting_evidence"

    knowledge_id: str = field(validator=not_blank)
    kind: str = field(default="fact", validator=not_blank, metadata=LABEL)
    statement: str = field(validator=not_blank, metadata=SEARCHED)
    scope: str = field(default="project", validator=not_blank, metadata=LABEL)
    confidence: float = field(default=0.5, validator=[validators.ge(0), validators.le(1)])
    status: Literal["candidate", "verified", "deprecated", "rejected"] = "candidate"
    source_context_ids: tuple[str, ...] = ()
    source_snapshot_ids: tuple[str, ...] = ()
    supporting_evidence: tuple[str, ...] = field(default=(), metadata=REFERENCE | SEARCHED_LAST)
    # Of a decision: why, and what was turned down.
    reasons: tuple[str, ...] = field(default=(), metadata=OPTIONAL | SEARCHED)
    alternatives: tuple[str, ...] = field(default=(), metadata=OPTIONAL | SEARCHED)

    @property
    def text(self) -> str:
        if not (self.reasons or self.alternatives):
            return self.statement
        parts = (("because", self.reasons), ("rejected", self.alternatives))
        return " — ".join((self.statement, *(f"{name}: {'; '.join(said)}" for name, said in parts if said)))

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.supporting_evidence


@frozen(kw_only=True)
class Deadend(_MemoryBase):
    KIND = "deadend"
    ID_FIELD = "deadend_id"
    EVIDENCE_FIELD: ClassVar[str] = "observed_evidence"

    deadend_id: str = field(validator=not_blank)
    attempt: str = field(validator=not_blank, metadata=SEARCHED)
    reason: str = field(default="", metadata=SEARCHED)
    observed_evidence: tuple[str, ...] = field(default=(), metadata=REFERENCE | SEARCHED_LAST)
    scope: str = field(default="project", metadata=LABEL)
    status: Literal["candidate", "verified", "obsolete", "rejected"] = "candidate"
    source_context_id: str | None = None
    source_snapshot_id: str | None = None

    @property
    def text(self) -> str:
        return f"{self.attempt} — failed: {self.reason}" if self.reason else self.attempt

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.observed_evidence


Memory = Knowledge | Deadend
MEMORY_CLASSES: dict[str, type[Knowledge] | type[Deadend]] = {"knowledge": Knowledge, "deadend": Deadend}


def type_of(memory: Memory) -> str:
    """`deadend`, or the kind of Knowledge."""
    return memory.kind if isinstance(memory, Knowledge) else "deadend"


@frozen(kw_only=True)
class Use(Record):
    """Someone said that a Memory helped. It is a record of its own, so the Memory stays as it was."""

    KIND = "use"
    ID_FIELD = "use_id"

    use_id: str
    memory_kind: MemoryKind
    memory_id: str
    created_at: str = field(validator=a_time)
