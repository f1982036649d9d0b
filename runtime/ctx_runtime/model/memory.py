"""A lasting claim: Knowledge, or a Deadend. Both follow one lifecycle."""

from typing import Literal

from attrs import field, frozen, validators

from ctx_runtime.model.convert import OPTIONAL, UNKNOWN_KEYS, Json
from ctx_runtime.model.evidence import Fingerprint, ReviewNeeded
from ctx_runtime.model.record import Record, a_time, not_blank

MemoryKind = Literal["knowledge", "deadend"]
BranchMode = Literal["global", "exact"]
DETACHED = "detached"


@frozen(kw_only=True)
class Applicability:
    project: bool = True
    branch_mode: BranchMode = "global"
    branches: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    paths: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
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
class _Claim(Record):
    KEEPS_LINEAGE = True

    applicability: Applicability | None = field(default=None, metadata=OPTIONAL)
    created_at: str = field(validator=a_time)
    updated_at: str = field(validator=a_time)
    governance: Governance | None = field(default=None, metadata=OPTIONAL)
    fingerprints: tuple[Fingerprint, ...] = field(default=(), metadata=OPTIONAL)
    # The record of which this one is a concurrent edit, kept for review.
    conflicts_with: str | None = field(default=None, metadata=OPTIONAL)
    # Derived for the caller's worktree each time the record is shown; never stored.
    review_needed: ReviewNeeded | None = field(default=None, metadata=OPTIONAL)

    @property
    def applies(self) -> Applicability:
        """Records from before applicability existed hold everywhere."""
        return self.applicability or _EVERYWHERE


_EVERYWHERE = Applicability()


@frozen(kw_only=True)
class Knowledge(_Claim):
    KIND = "knowledge"
    ID_FIELD = "knowledge_id"

    knowledge_id: str = field(validator=not_blank)
    kind: str = field(default="fact", validator=not_blank)
    statement: str = field(validator=not_blank)
    scope: str = field(default="project", validator=not_blank)
    confidence: float = field(default=0.5, validator=[validators.ge(0), validators.le(1)])
    status: Literal["candidate", "verified", "deprecated", "rejected"] = "candidate"
    source_context_ids: tuple[str, ...] = ()
    source_snapshot_ids: tuple[str, ...] = ()
    supporting_evidence: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.statement

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.supporting_evidence

    @property
    def searched_fields(self) -> dict[str, str]:
        return {"statement": self.statement, "supportingEvidence": "\n".join(self.evidence)}


@frozen(kw_only=True)
class Deadend(_Claim):
    KIND = "deadend"
    ID_FIELD = "deadend_id"

    deadend_id: str = field(validator=not_blank)
    attempt: str = field(validator=not_blank)
    reason: str = ""
    observed_evidence: tuple[str, ...] = ()
    scope: str = "project"
    status: Literal["candidate", "verified", "obsolete", "rejected"] = "candidate"
    source_context_id: str | None = None
    source_snapshot_id: str | None = None

    @property
    def text(self) -> str:
        return f"{self.attempt} — failed: {self.reason}" if self.reason else self.attempt

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.observed_evidence

    @property
    def searched_fields(self) -> dict[str, str]:
        return {"attempt": self.attempt, "reason": self.reason, "observedEvidence": "\n".join(self.evidence)}


Memory = Knowledge | Deadend
MEMORY_CLASSES: dict[str, type[Knowledge] | type[Deadend]] = {"knowledge": Knowledge, "deadend": Deadend}


@frozen(kw_only=True)
class Use(Record):
    """Someone said that a Memory helped. It is a record of its own, so the Memory stays as it was."""

    KIND = "use"
    ID_FIELD = "use_id"

    use_id: str
    memory_kind: MemoryKind
    memory_id: str
    created_at: str = field(validator=a_time)
