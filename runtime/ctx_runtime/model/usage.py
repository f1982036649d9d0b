"""Usage counters. A tally holds all that the usage report needs, so the events behind it can be retired."""

from collections import Counter
from collections.abc import Iterable

from attrs import define, field

from ctx_runtime.model.activity import OPERATION_USED, OperationUse
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.events import ANCHOR

# Tallies that came from an anchor elsewhere, through an import or a repair.
USAGE_CARRIED = "usage.carried"
USAGE_EVENTS = (OPERATION_USED, ANCHOR, USAGE_CARRIED)

_SUMS = ("calls", "successes", "input_chars", "input_bytes", "output_chars", "output_bytes", "output_tokens")


@define(kw_only=True)
class UsageTally:
    operation: str
    first_at: str
    last_at: str
    calls: int = 0
    successes: int = 0
    input_chars: int = 0
    input_bytes: int = 0
    output_chars: int = 0
    output_bytes: int = 0
    output_tokens: int = 0
    # How many calls took each number of milliseconds, to two significant digits.
    durations: dict[str, int] = field(factory=dict)

    def add(self, other: "UsageTally") -> None:
        self.first_at, self.last_at = min(self.first_at, other.first_at), max(self.last_at, other.last_at)
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.durations = dict(Counter(self.durations) + Counter(other.durations))


def tallies_in(event_type: str, subject: str, at: str, body: Json) -> list[UsageTally]:
    """The tallies that an event holds, which for most types is none. Raises Malformed."""
    if event_type in (ANCHOR, USAGE_CARRIED):
        return [from_json(tally, UsageTally) for tally in body.get("usage", ())]
    if event_type != OPERATION_USED:
        return []
    use = from_json(body, OperationUse)
    tally = UsageTally(
        operation=subject,
        first_at=at,
        last_at=at,
        calls=1,
        successes=int(use.succeeded),
        input_chars=use.input_chars,
        input_bytes=use.input_bytes,
        output_chars=use.output_chars,
        output_bytes=use.output_bytes,
        output_tokens=(use.output_chars + 3) // 4,
        durations={f"{use.duration_ms:.2g}": 1},
    )
    return [tally]


def daily_totals(tallies: Iterable[UsageTally]) -> Json:
    """The body of an anchor: one tally for each operation and day."""
    days: dict[tuple[str, str], UsageTally] = {}
    for tally in tallies:
        if (total := days.setdefault((tally.first_at[:10], tally.operation), tally)) is not tally:
            total.add(tally)
    return {"usage": [to_json(days[key]) for key in sorted(days)]}
