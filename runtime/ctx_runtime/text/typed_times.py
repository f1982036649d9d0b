"""Read a time as a person types it, for every flag that takes one.

A duration counts back from now, or forward for an expiry. `today`, `yesterday` and `tomorrow` are days in the
caller's zone. A date or time with no zone is UTC, like the stored times that it is often copied from.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import NamedTuple

from ctx_runtime.base.clock import parse_time
from ctx_runtime.base.errors import InvalidRequest

_DAY = 86400
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w wk week weeks", 7 * _DAY),
        ("mo mos month months", 30 * _DAY),
        ("y yr year years", 365 * _DAY),
    )
    for name in names.split()
}
_DURATION = re.compile(rf"(in )?(\d{{1,5}}(?:\.\d+)?) ?({'|'.join(_SECONDS)})( ago)?", re.ASCII)
_DAYS_FROM_TODAY = {"today": 0, "yesterday": -1, "tomorrow": 1, "今天": 0, "昨天": -1, "明天": 1}
# Only with the year first, since 01/02/2026 is a different day in different countries.
_DATE = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", re.ASCII)


class Now(NamedTuple):
    at: str
    utc_offset_minutes: int = 0

    @property
    def zone(self) -> timezone:
        return timezone(timedelta(minutes=self.utc_offset_minutes))


class TypedTime(NamedTuple):
    """The first and the last moment meant. They differ for a whole day."""

    first: datetime
    last: datetime


def read_time(typed: str, now: Now, *, ahead: bool = False, zone: timezone = UTC) -> TypedTime:
    """`zone` is that of a date with no time. Raises InvalidRequest."""
    text, present = " ".join(typed.lower().split()), parse_time(now.at)
    try:
        if duration := _DURATION.fullmatch(text):
            forward, amount, unit, back = duration.groups()
            sign = 1 if (ahead or forward) and not back else -1
            moment = present + timedelta(seconds=sign * float(amount) * _SECONDS[unit])
        elif text in _DAYS_FROM_TODAY:
            today = present.astimezone(now.zone).date()
            return _whole_day(today + timedelta(_DAYS_FROM_TODAY[text]), now.zone)
        elif written := _DATE.fullmatch(text):
            return _whole_day(date(*map(int, written.groups())), zone)
        elif text == "now":
            moment = present
        elif len(text) <= len("2026-08-01"):
            return _whole_day(date.fromisoformat(text.upper()), zone)
        else:
            moment = parse_time(text.upper().replace(" UTC", "Z"))
    except (ValueError, OverflowError, InvalidRequest):
        day = "tomorrow" if ahead else "yesterday"
        raise InvalidRequest(
            f"{typed[:80]!r} is not a time; write 12h, 7d, 6mo, {day}, 2027-03-01 or 2027-03-01T09:30:00Z"
        ) from None
    return TypedTime(moment, moment)


def minute_warnings(*typed: str | None) -> Iterator[str]:
    """`6m` is as often meant for months."""
    for text in filter(None, typed):
        if (duration := _DURATION.fullmatch(text.strip().lower())) and duration[3] == "m":
            yield f"{text.strip()} was read as {duration[2]} minutes; for months, write {duration[2]}mo"


def _whole_day(day: date, zone: timezone) -> TypedTime:
    return TypedTime(*(datetime.combine(day, edge, zone).astimezone(UTC) for edge in (time.min, time.max)))
