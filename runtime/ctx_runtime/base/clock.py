"""Times are UTC text such as `2026-08-01T09:30:00.000Z`, which sorts in time order."""

from datetime import UTC, datetime, timedelta

from ctx_runtime.base.errors import InvalidRequest

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> str:
    return timestamp(datetime.now(UTC))


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: str) -> datetime:
    """Read any ISO 8601 date or time. One without a zone is UTC."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidRequest(f"{text!r} is not a time; write 2026-08-01 or 2026-08-01T09:30:00Z") from None


def epoch_ms(at: str) -> int:
    return (parse_time(at) - _EPOCH) // timedelta(milliseconds=1)


def seconds_after(at: str, seconds: float) -> str:
    return timestamp(parse_time(at) + timedelta(seconds=seconds))
