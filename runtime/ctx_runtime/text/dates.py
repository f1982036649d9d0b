"""Dates in a search: the range given by `--since` and `--until`, and the days that the query itself names.

A query may name them as "on 8 May 2023", "in March", "2026-08-01" or "yesterday".
"""

import re
from datetime import date, timedelta
from typing import NamedTuple

from ctx_runtime.base.clock import timestamp
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.text.typed_times import Now, read_time

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_WRITTEN = re.compile(
    rf"\b(?:(in|of|during|since) |{_DAY} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY}\b)?(?:,? ?(\d{{4}}))?"
)
_NUMERIC = re.compile(r"(?<!\d)(?:(\d{4})[-/年](\d\d?)(?:[-/月](\d\d?))?|(\d\d?)月(?:(\d\d?)[日号])?)(?!\d)")
_YEAR = re.compile(r"\b(?:in|during|of) (20\d\d)\b")
# The first and the last day meant, counted back from today.
_RELATIVE = {
    ("today", "this morning", "今天"): (0, 0),
    ("yesterday", "last night", "昨天"): (1, 1),
    ("this week", "这周", "本周"): (6, 0),
    ("last week", "上周"): (13, 3),
    ("last month", "上个月"): (60, 14),
}
# An event is often mentioned in the days after it, so those days match too, more weakly.
_TOLD_WITHIN = timedelta(days=7)


class Span(NamedTuple):
    """Timestamps, both included."""

    since: str
    until: str


ALL_TIME = Span("0", "A")


def span_of(since: str | None, until: str | None, now: Now) -> Span:
    """A day with no time runs to its end."""
    first = timestamp(read_time(since, now).first) if since else ALL_TIME.since
    last = timestamp(read_time(until, now).last) if until else ALL_TIME.until
    if first > last:
        raise InvalidRequest(f"--since {since} is after --until {until}")
    return Span(first, last)


class Period(NamedTuple):
    first: date
    last: date

    def nearness(self, day: date) -> float:
        return 1.0 if self.first <= day <= self.last else 0.6 * (self.last < day <= self.last + _TOLD_WITHIN)


def periods(question: str, today: date) -> list[Period]:
    text, found = question[:2000].lower(), []
    for lead, day_before, month, day_after, year in _WRITTEN.findall(text):
        # Alone, "may" and "march" are verbs.
        if lead or day_before or day_after or year:
            found += _calendar(year, _MONTHS.index(month) + 1, day_before or day_after, today)
    for year, month, day, bare_month, bare_day in _NUMERIC.findall(text):
        found += _calendar(year, int(month or bare_month), day or bare_day, today)
    found = found or [Period(date(int(year), 1, 1), date(int(year), 12, 31)) for year in _YEAR.findall(text)]
    return found or [
        Period(today - timedelta(first), today - timedelta(last))
        for names, (first, last) in _RELATIVE.items()
        if any(name in text for name in names)
    ]


def _calendar(year: str, month: int, day: str, today: date) -> list[Period]:
    """With no year, that day or month of each recent year."""
    found = []
    for number in [int(year)] if year else range(today.year - 10, today.year + 1):
        try:
            first = date(number, month, int(day or 1))
            following = date(number + month // 12, month % 12 + 1, 1)
        except ValueError:
            continue
        if number < 9000:
            found.append(Period(first, first if day else following - timedelta(1)))
    return found
