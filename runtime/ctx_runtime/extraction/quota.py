"""Limit calls to the model: a daily cap, and a back-off after failures.

The count is one locked file for all of the user's projects. A call is counted before it is made, so a service
that keeps crashing cannot exceed the cap.
"""

import json
import os
from collections.abc import Callable

from attrs import evolve, field, frozen

from ctx_runtime.base import clock
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import read_file, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.model.record import not_negative
from ctx_runtime.store.home import home

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 30, 3600
_LONGEST_ASKED_SECONDS = 86400
_LOCK_SECONDS = 10


@frozen(kw_only=True)
class Quota:
    version: int = 1
    # In UTC.
    day: str = ""
    calls: int = 0
    # Of that day's calls, in and out together, as far as an agent's CLI reported them.
    tokens: int = 0
    failures: int = field(default=0, validator=not_negative)
    problem: str | None = None
    # The end of our own back-off, and of the wait that the endpoint asked for.
    retry_at: str = ""
    asked_until: str = ""

    def calls_on(self, now: str) -> int:
        return self.calls if self.day == now[:10] else 0

    def tokens_on(self, now: str) -> int:
        return self.tokens if self.day == now[:10] else 0

    def obstacle(self, now: str, cap: int, *, by_hand: bool = False) -> str | None:
        """Why no call may be made now, or None. `by_hand` skips ctx's own back-off, and nothing else."""
        if self.calls_on(now) >= cap:
            return f"today's {cap} calls are used up; wait for midnight UTC, or raise extraction.daily_calls"
        until = self.asked_until if by_hand else max(self.retry_at, self.asked_until)
        return f"{self.problem}; the next try is after {until}" if now < until else None


def read_quota() -> Quota:
    try:
        return from_json(json.loads(read_file(_path()) or b"{}"), Quota)
    except (OSError, ValueError):
        return Quota()


def spend(now: str, cap: int, *, by_hand: bool) -> None:
    """Count a call before it is made. Raises Unavailable if it may not be."""

    def spent(before: Quota) -> Quota:
        if obstacle := before.obstacle(now, cap, by_hand=by_hand):
            raise Unavailable(obstacle)
        return evolve(before, day=now[:10], calls=before.calls_on(now) + 1, tokens=before.tokens_on(now))

    _change(spent)


def note_tokens(tokens: int) -> None:
    _change(lambda before: evolve(before, tokens=before.tokens + tokens))


def note_failure(now: str, problem: str, retry_after: float | None) -> None:
    """Back off exponentially, or for as long as the endpoint's `Retry-After` says."""

    def failed(before: Quota) -> Quota:
        ours = min(FIRST_RETRY_SECONDS * 2 ** min(before.failures, 16), LAST_RETRY_SECONDS)
        until = clock.seconds_after(now, min(retry_after or ours, _LONGEST_ASKED_SECONDS))
        asked_until = until if retry_after else before.asked_until
        return evolve(
            before, failures=before.failures + 1, problem=problem, retry_at=until, asked_until=asked_until
        )

    _change(failed)


def clear_failures() -> None:
    if read_quota().failures:
        _change(lambda before: Quota(day=before.day, calls=before.calls, tokens=before.tokens))


def _change(change: Callable[[Quota], Quota]) -> None:
    from filelock import FileLock

    try:
        with FileLock(_path() + ".lock", timeout=_LOCK_SECONDS, mode=0o600):
            replace_file(_path(), [indented_json(to_json(change(read_quota()))), b"\n"], mode=0o600)
    except OSError as error:
        raise Unavailable(f"calls cannot be counted in {_path()}: {error.strerror or error}") from None


def _path() -> str:
    return os.path.join(home(), "llm-calls.json")
