"""The Manifest: what was handed to an agent, where each piece came from, and what was left out."""

from typing import Literal

from attrs import frozen

from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import content_hash
from ctx_runtime.store.project import Mode
from ctx_runtime.tasks.briefs import ContextBrief, ResumeSummary, SnapshotBrief
from ctx_runtime.text.strings import estimate_tokens

# It moves with the selection rules, not with each release, so that an upgrade keeps hashes valid.
COMPILER_VERSION = "0.8.0"
RANKING_VERSION = "compiler-ranking-v3"

Scenario = Literal[
    "resume", "implementation", "debugging", "verification", "handoff", "exploration", "unknown"
]
Trigger = Literal["session-start", "prompt", "manual", "tool-call"]
Section = Literal[
    "summary",
    "pending",
    "decision",
    "risk",
    "note",
    "knowledge",
    "deadend",
    "activity",
    "pin",
    "earlier",
    "file",
    "search",
    "turn",
    "document",
    "profile",
    "history",
    "handoff",
]
Readiness = Literal["ready", "no_context"]


@frozen
class Anchor:
    project_root: str
    worktree_id: str | None
    branch: str | None
    ref: str | None
    head: str | None


@frozen
class Signal:
    source: str
    value: str
    origin: Literal["explicit", "inferred"]
    confidence: float


@frozen(kw_only=True)
class RequestedBudget:
    unit: str = "chars"
    total: int
    reserved_for_renderer: int = 0


@frozen(kw_only=True)
class Intent:
    schema_version: int = 1
    trigger: Trigger
    query: str | None
    normalized_terms: tuple[str, ...]
    scenario: Scenario
    scope: str | None
    paths: tuple[str, ...]
    context_id: str | None
    anchor: Anchor
    signals: tuple[Signal, ...]
    requested_sections: tuple[str, ...]
    budget: RequestedBudget
    adapter: str
    session_id: str | None
    event_id: str | None


@frozen(kw_only=True)
class SourceApplicability:
    project: bool = True
    branch_mode: str = "global"
    branches: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    worktree_id: str | None = None
    ref: str | None = None


@frozen
class Privacy:
    classification: str = "project"
    redaction_count: int = 0


@frozen(kw_only=True)
class SourceProvenance:
    """The same on every route: a record's origin is the v1 file that holds it, whoever read it."""

    origin: Literal["v1-file", "v2-journal"]
    event_id: str | None = None
    event_type: str | None = None
    occurred_at: str
    source_path: str | None = None
    source_hash: str | None = None
    anchor_provenance: str = "recorded"


@frozen(kw_only=True)
class Source:
    source_id: str
    kind: Literal["current-context", "note", "knowledge", "deadend", "journal", "turn", "document"]
    entity_id: str
    context_id: str | None = None
    snapshot_id: str | None = None
    status: str | None = None
    scope: str | None = None
    paths: tuple[str, ...] = ()
    anchor: Anchor | None = None
    applicability: SourceApplicability = SourceApplicability()
    privacy: Privacy = Privacy()
    provenance: SourceProvenance


@frozen(kw_only=True)
class Item:
    """A candidate that was selected. Its hash and its estimate are of the text before any cut."""

    candidate_id: str
    section: Section
    source: Json
    content: Json
    text: str
    priority: int
    score: float
    matched_terms: tuple[str, ...]
    matched_fields: tuple[str, ...]
    original_chars: int
    selected_chars: int
    selected: bool = True
    truncated: bool
    level: str = "summary"
    item_hash: str
    token_estimate: int
    expandable: bool = True


@frozen
class Exclusion:
    candidate_id: str
    source: Source
    reason: str


@frozen
class TokenEstimate:
    input: int
    output: int
    unit: str = "estimated-tokens"
    method: str = "chars-div-four"


@frozen
class Identity:
    manifest_hash: str
    selected_item_hashes: tuple[str, ...]
    token_estimate: TokenEstimate


@frozen
class SectionBudget:
    allocated: int
    consumed: int
    truncated: bool


@frozen
class Budget:
    requested: RequestedBudget
    used_chars: int
    remaining_chars: int
    sections: dict[str, SectionBudget]


@frozen(kw_only=True)
class Truncation:
    truncated: bool
    summary: bool
    pending: bool
    decisions: bool
    risks: bool
    notes: bool
    knowledge: bool
    deadends: bool
    activity: bool
    candidates_omitted_by_budget: int
    candidates_partially_truncated: int


@frozen
class Provenance:
    journal_read: bool
    journal_event_count: int
    selected_source_ids: tuple[str, ...]
    selected_event_ids: tuple[str, ...]
    fallback_reason: str | None


@frozen(kw_only=True)
class Manifest:
    schema_version: int = 1
    compiler_version: str = COMPILER_VERSION
    ranking_version: str = RANKING_VERSION
    status: Readiness
    project_root: str
    mode: Mode
    # How Memory was ranked: lexical, or hybrid once vectors take part.
    ranked_by: str
    anchor: Anchor
    intent: Intent
    context: ContextBrief | None
    snapshot: SnapshotBrief | None
    resume_summary: ResumeSummary | None
    sections: dict[str, tuple[Item, ...]]
    selected: tuple[Item, ...]
    excluded: tuple[Exclusion, ...]
    excluded_counts: dict[str, int]
    identity: Identity
    budget: Budget
    truncation: Truncation
    provenance: Provenance
    text: str


_HASHED_KEYS = (
    *("schemaVersion", "compilerVersion", "rankingVersion"),
    *("status", "projectRoot", "anchor", "intent", "truncation"),
)


def rebuild_manifest_hash(manifest: Json) -> str:
    """The hash that a Manifest, given as JSON, should have. `mode` is no part of it."""
    budget = manifest["budget"]
    return content_hash(
        {key: manifest[key] for key in _HASHED_KEYS}
        | {
            "selectedItemHashes": [item["itemHash"] for item in manifest["selected"]],
            "budget": {"usedChars": budget["usedChars"], "maxChars": budget["requested"]["total"]},
        }
    )


def validate_manifest_identity(manifest: Json) -> bool:
    """Whether a Manifest's hash, item hashes and token estimates agree with the rest of it."""
    try:
        identity, tokens = manifest["identity"], estimate_tokens(manifest["text"])
        return bool(
            identity["manifestHash"] == rebuild_manifest_hash(manifest)
            and identity["selectedItemHashes"] == [item["itemHash"] for item in manifest["selected"]]
            and identity["tokenEstimate"]["input"] == tokens == identity["tokenEstimate"]["output"]
        )
    except (KeyError, TypeError, AttributeError):
        return False
