"""The parts of the usage report, which are its JSON. The handlers work out their values.

Each figure that is not a plain count is a `Measure`, which says whether it was measured, derived or
estimated.
"""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL

Granularity = Literal["day", "week", "month"]
BaselineSource = Literal["manual", "recorded-control"]
REUSE_BONUS, MAX_BONUS_USES = 0.25, 3


@frozen
class Measure:
    value: float | None
    quality: Literal["measured", "estimated", "derived", "unavailable"]
    unit: str
    method: str | None = field(default=None, metadata=OPTIONAL)

    @classmethod
    def unavailable(cls, unit: str) -> "Measure":
        return cls(None, "unavailable", unit)


@frozen
class ReportWindow:
    from_: str
    to: str
    kind: Literal["rolling", "calendar-month", "explicit"]
    granularity: Granularity

    def holds(self, at: str) -> bool:
        return self.from_ <= at < self.to


@frozen(kw_only=True)
class DataQuality:
    journal_verified: bool
    journal_event_count: int
    window_event_count: int
    usage_event_count: int
    first_usage_at: str | None
    last_usage_at: str | None
    measured_metric_count: int
    estimated_metric_count: int
    unavailable_metric_count: int


@frozen
class MemoryAssets:
    total: int
    candidate: int
    verified: int
    retired: int
    created: int
    verified_in_window: int


@frozen
class NoteAssets:
    total: int
    created_in_window: int


@frozen
class ContextAssets:
    total: int
    active: int
    snapshots: int


@frozen
class Assumptions:
    reuse_bonus_per_use: float = REUSE_BONUS
    max_bonus_uses: int = MAX_BONUS_USES


@frozen
class Assets:
    knowledge: MemoryAssets
    deadends: MemoryAssets
    notes: NoteAssets
    contexts: ContextAssets
    raw_verified_asset_count: int
    effective_asset_points: Measure
    assumptions: Assumptions = Assumptions()


@frozen
class GivenAmount:
    replies: int
    chars: int


@frozen(kw_only=True)
class GivenTotals:
    # By `hook` (with the proxy), `mcp` and `shell`.
    by_channel: dict[str, GivenAmount]
    chars: int
    # Those in which a hook ran.
    conversations: int
    memories: int
    # Of those, the ones that were afterwards read in full or said to have helped.
    memories_used: int


@frozen
class Reuse:
    record_used_in_window: int
    record_used_total: int
    used_verified_asset_count: int
    verified_asset_reuse_rate: Measure


@frozen
class Investment:
    context_output_tokens: Measure
    provider_tokens: Measure


@frozen
class Payback:
    baseline_tokens: int | None
    baseline_source: BaselineSource | None
    estimated_savings: Measure
    estimated_roi: float | None = field(metadata={"key": "estimatedROI"})
    status: Literal["no_baseline", "reached", "not_reached"]
    payback_at: str | None
    payback_period_days: float | None


@frozen
class Durations:
    average: float
    p50: float
    p95: float
    max: float


@frozen(kw_only=True)
class OperationTotals:
    calls: int
    successes: int
    failures: int
    success_rate: float
    error_rate: float
    duration_ms: Durations
    input_chars: int
    output_chars: int
    input_bytes: int
    output_bytes: int
    estimated_input_tokens: int
    estimated_output_tokens: int


@frozen
class Operations:
    available: bool
    reason: str | None
    by_operation: dict[str, OperationTotals]


@frozen(kw_only=True)
class Trend:
    period_start: str
    operations: int
    usage_operations: int
    records_used: int
    output_chars: int
    estimated_output_tokens: int
    knowledge_created: int
    knowledge_verified: int
    deadends_created: int
    deadends_verified: int
    cumulative_output_chars: int
    cumulative_estimated_output_tokens: int
    cumulative_estimated_savings: int | None


@frozen(kw_only=True)
class UsageReport:
    schema_version: int = 1
    generated_at: str
    project_root: str
    window: ReportWindow
    data_quality: DataQuality
    assets: Assets
    given: GivenTotals
    reuse: Reuse
    investment: Investment
    payback: Payback
    operations: Operations
    trends: tuple[Trend, ...]
    warnings: tuple[str, ...]
