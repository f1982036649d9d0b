"""Work out the usage report: what the store holds, how much of it was reused, and what tokens it cost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from attrs import field, frozen

from ctx_runtime.api.handlers.given import given_totals, given_within
from ctx_runtime.api.usage_report import (
    MAX_BONUS_USES,
    REUSE_BONUS,
    Assets,
    BaselineSource,
    ContextAssets,
    DataQuality,
    Durations,
    Granularity,
    Investment,
    Measure,
    MemoryAssets,
    NoteAssets,
    Operations,
    OperationTotals,
    Payback,
    ReportWindow,
    Reuse,
    Trend,
    UsageReport,
)
from ctx_runtime.base.clock import parse_time, timestamp
from ctx_runtime.base.errors import InvalidRequest, StoreDamaged
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.events import STREAMS
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.model.record import not_negative
from ctx_runtime.model.usage import USAGE_EVENTS, UsageTally, tallies_in
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index import statistics
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.store.journal.stream import Stream
from ctx_runtime.text.typed_times import Now, minute_warnings, read_time

_DEFAULT_DAYS, _LONGEST_DAYS = 30, 365 * 50
# Beyond this many periods, only those in which something happened are listed.
_EMPTY_PERIODS_LISTED = 400
_TOKENS, _BY_CHARS = "estimated-tokens", "chars-div-four"


@frozen(kw_only=True)
class AskUsage(Strict):
    since: str | None = None
    until: str | None = None
    days: int = field(default=_DEFAULT_DAYS, validator=not_negative)
    month: str | None = None
    granularity: Granularity | None = None
    # What getting the same context by other means takes, in tokens for each call.
    baseline_tokens: int | None = field(default=None, validator=not_negative)
    baseline_source: BaselineSource | None = None

    def warnings(self) -> Iterator[str]:
        yield from minute_warnings(self.since, self.until)
        if self.days != _DEFAULT_DAYS and (self.since or self.month):
            yield "`days` has no effect with `since` or `month`"
        if self.baseline_source and self.baseline_tokens is None:
            yield "`baselineSource` has no effect without `baselineTokens`"


@operation("usage.report", "read", needs_index=True)
def report(store: Reader, caller: Caller, request: AskUsage) -> UsageReport:
    """Report what is stored, what was reused and what it cost. With no baseline, it claims no savings."""
    window = _window(request, caller.local_now)
    stored = (seen for kind in USAGE_EVENTS for seen in store.activity(kind))
    every = [tally for seen in stored for tally in tallies_in(seen.type, seen.subject, seen.at, seen.body)]
    tallies = sorted((tally for tally in every if window.holds(tally.first_at)), key=lambda t: t.first_at)
    times = {name: [at for at in found if window.holds(at)] for name, found in _times(store).items()}
    uses = statistics.uses_of_verified(store)
    assets = _assets(store, times, uses)
    verified = assets.raw_verified_asset_count
    rate = (
        Measure(round(len(uses) / verified, 4), "derived", "ratio")
        if verified
        else Measure.unavailable("ratio")
    )
    spent = sum(tally.output_tokens for tally in tallies)
    investment = Investment(Measure(spent, "estimated", _TOKENS, _BY_CHARS), Measure.unavailable("tokens"))
    payback = _payback(request, tallies)
    measures = (
        assets.effective_asset_points,
        rate,
        investment.context_output_tokens,
        investment.provider_tokens,
        payback.estimated_savings,
    )
    qualities = Counter(measure.quality for measure in measures)
    warnings = _warnings(store)
    calls = sum(tally.calls for tally in tallies)
    return UsageReport(
        generated_at=caller.now,
        project_root=store.root,
        window=window,
        data_quality=DataQuality(
            journal_verified=not warnings,
            journal_event_count=sum(position(store, name).seq for name in STREAMS),
            window_event_count=calls + len(times["events"]),
            usage_event_count=calls,
            first_usage_at=tallies[0].first_at if tallies else None,
            last_usage_at=max((tally.last_at for tally in tallies), default=None),
            measured_metric_count=qualities["measured"] + qualities["derived"],
            estimated_metric_count=qualities["estimated"],
            unavailable_metric_count=qualities["unavailable"],
        ),
        assets=assets,
        given=given_totals(store, given_within(store, window.holds)),
        reuse=Reuse(len(times["use"]), store.count("use"), len(uses), rate),
        investment=investment,
        payback=payback,
        operations=Operations(
            bool(tallies), None if tallies else "no call was counted in this window", _totals(tallies)
        ),
        trends=tuple(_trends(window, tallies, times, request.baseline_tokens)),
        warnings=tuple(warnings),
    )


def _window(request: AskUsage, now: Now) -> ReportWindow:
    kind: Literal["rolling", "calendar-month", "explicit"]
    if request.month:
        if request.since or request.until:
            raise InvalidRequest("give --month, or --since and --until, not both")
        if not re.fullmatch(r"(19[7-9]|2\d\d)\d-(0[1-9]|1[0-2])", request.month, re.ASCII):
            raise InvalidRequest(f"{request.month!r} is not a month; write 2026-08")
        start = parse_time(f"{request.month}-01")
        kind, end = "calendar-month", _next_period(start, "month")
    else:
        # The end is exclusive, and what happened in this very millisecond belongs inside.
        just_after = parse_time(now.at) + timedelta(milliseconds=1)
        end = read_time(request.until, now).first if request.until else just_after
        if not 1970 <= end.year < 3000:
            raise InvalidRequest("--until must lie between the years 1970 and 2999")
        start = (
            read_time(request.since, now).first
            if request.since
            else end - timedelta(days=min(request.days, _LONGEST_DAYS))
        )
        kind = "explicit" if request.since or request.until else "rolling"
        if start > end:
            raise InvalidRequest("--since is later than the end of the window")
    return ReportWindow(
        timestamp(start), timestamp(end), kind, request.granularity or ("week" if request.month else "day")
    )


def _times(store: Reader) -> dict[str, list[str]]:
    created = {kind: statistics.creation_times(store, kind) for kind in (*MEMORY_CLASSES, "note", "use")}
    verified = {f"{kind} verified": statistics.verification_times(store, kind) for kind in MEMORY_CLASSES}
    return created | verified | {"events": statistics.event_times(store)}


def _assets(store: Reader, times: dict[str, list[str]], uses: Counter[str]) -> Assets:
    def memory(kind: str) -> MemoryAssets:
        total, candidate, verified = (store.count(kind, status) for status in (None, "candidate", "verified"))
        retired = total - candidate - verified
        return MemoryAssets(
            total, candidate, verified, retired, len(times[kind]), len(times[f"{kind} verified"])
        )

    knowledge, deadends = memory("knowledge"), memory("deadend")
    verified = knowledge.verified + deadends.verified
    points = verified + REUSE_BONUS * sum(min(count, MAX_BONUS_USES) for count in uses.values())
    return Assets(
        knowledge,
        deadends,
        NoteAssets(store.count("note"), len(times["note"])),
        ContextAssets(store.count("context"), store.count("context", "active"), store.count("snapshot")),
        verified,
        Measure(points, "derived", "points", "one for each verified Memory, and a bonus for each use"),
    )


def _saved(tally: UsageTally, baseline: int) -> int:
    return baseline * tally.successes - tally.output_tokens


def _payback(request: AskUsage, tallies: list[UsageTally]) -> Payback:
    baseline = request.baseline_tokens
    if baseline is None:
        return Payback(None, None, Measure.unavailable(_TOKENS), None, "no_baseline", None, None)
    savings, reached_at = 0, None
    for tally in tallies:
        savings += _saved(tally, baseline)
        reached_at = (reached_at or tally.last_at) if savings > 0 else None
    spent = sum(tally.output_tokens for tally in tallies)
    days = (
        (parse_time(reached_at) - parse_time(tallies[0].first_at)) / timedelta(days=1) if reached_at else None
    )
    return Payback(
        baseline,
        request.baseline_source or "manual",
        Measure(savings, "estimated", _TOKENS, "the baseline for each successful call, less the output"),
        round(savings / spent, 4) if spent else None,
        "reached" if reached_at else "not_reached",
        reached_at,
        None if days is None else round(days, 2),
    )


def _totals(tallies: list[UsageTally]) -> dict[str, OperationTotals]:
    sums: dict[str, UsageTally] = {}
    for tally in tallies:
        sums.setdefault(tally.operation, UsageTally(operation="", first_at="", last_at="")).add(tally)
    return {
        name: OperationTotals(
            calls=total.calls,
            successes=total.successes,
            failures=total.calls - total.successes,
            success_rate=round(total.successes / total.calls, 4),
            error_rate=round(1 - total.successes / total.calls, 4),
            duration_ms=_durations(total),
            input_chars=total.input_chars,
            output_chars=total.output_chars,
            input_bytes=total.input_bytes,
            output_bytes=total.output_bytes,
            estimated_input_tokens=(total.input_chars + 3) // 4,
            estimated_output_tokens=total.output_tokens,
        )
        for name, total in sorted(sums.items())
    }


def _durations(total: UsageTally) -> Durations:
    each = sorted(float(ms) for ms, count in total.durations.items() for _ in range(count))
    return Durations(
        round(sum(each) / len(each), 3), each[(len(each) - 1) // 2], each[len(each) * 19 // 20], each[-1]
    )


def _trends(
    window: ReportWindow, tallies: list[UsageTally], times: dict[str, list[str]], baseline: int | None
) -> Iterator[Trend]:
    periods: defaultdict[datetime, Counter[str]] = defaultdict(Counter)
    for tally in tallies:
        periods[_period(tally.first_at, window.granularity)].update(
            calls=tally.calls,
            chars=tally.output_chars,
            tokens=tally.output_tokens,
            saved=_saved(tally, baseline or 0),
        )
    for name, found in times.items():
        for day, count in Counter(at[:10] for at in found).items():
            periods[_period(day, window.granularity)][name] += count
    calendar = [_period(window.from_, window.granularity)]
    while len(calendar) <= _EMPTY_PERIODS_LISTED and window.holds(
        timestamp(following := _next_period(calendar[-1], window.granularity))
    ):
        calendar.append(following)
    running = Counter[str]()
    for start in calendar if len(calendar) <= _EMPTY_PERIODS_LISTED else sorted(periods):
        running.update(counts := periods[start])
        yield Trend(
            period_start=timestamp(start),
            operations=counts["calls"] + counts["events"],
            usage_operations=counts["calls"],
            records_used=counts["use"],
            output_chars=counts["chars"],
            estimated_output_tokens=counts["tokens"],
            knowledge_created=counts["knowledge"],
            knowledge_verified=counts["knowledge verified"],
            deadends_created=counts["deadend"],
            deadends_verified=counts["deadend verified"],
            cumulative_output_chars=running["chars"],
            cumulative_estimated_output_tokens=running["tokens"],
            cumulative_estimated_savings=None if baseline is None else running["saved"],
        )


def _period(at: str, granularity: Granularity) -> datetime:
    day = parse_time(at[:10])
    return day - timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[granularity])


def _next_period(start: datetime, granularity: Granularity) -> datetime:
    return _period(
        timestamp(start + timedelta(days={"day": 1, "week": 7, "month": 31}[granularity])), granularity
    )


def _warnings(store: Reader) -> list[str]:
    if not store.project.layout.migrated:
        return ["the store has not been migrated, so no call has been counted"]
    try:
        for name in STREAMS:
            Stream(store.project.layout.journal, name).verify()
    except StoreDamaged as damage:
        return [str(damage)]
    return []
