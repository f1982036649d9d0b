"""A digest as a model reads it."""

from collections.abc import Iterator, Sequence

from ctx_runtime.sessions.digest import Digest, Exchange
from ctx_runtime.sessions.failures import CommandFailure, Fix
from ctx_runtime.text.frame import HISTORY
from ctx_runtime.text.signatures import SHELL
from ctx_runtime.text.strings import cut, one_line

_REQUEST_CHARS, _ANSWER_CHARS = 260, 320
_COMMAND_CHARS, _ERROR_CHARS, _ITEM_CHARS = 100, 140, 80
_FILES, _COMMITS, _FIXES, _COMMANDS = 5, 3, 2, 3
_SESSION_CHARS = 8


def named(session: str, host: str | None) -> str:
    return ", ".join(filter(None, (host, f"conversation {session[:_SESSION_CHARS]}")))


def provenance(session: str, host: str | None, at: str) -> str:
    return f"{at[:10]}, {named(session, host)}"


def brief(digest: Digest) -> str:
    """A few hundred characters, with what matters least at the end, where a budget cuts."""
    return "\n".join(_lines(digest, is_whole=False))


def in_full(digest: Digest) -> str:
    branch = f", on {digest.branch}" if digest.branch else ""
    heading = f"{provenance(digest.session, digest.host, digest.subject.at)}{branch} ({HISTORY})"
    return "\n".join((heading, *_lines(digest, is_whole=True)))


def describe_failure(failure: CommandFailure) -> str:
    command = quoted(failure.command)
    outcome = f"Ended by: {_describe_fix(failure.fix)}." if failure.fix else "It was not seen to pass."
    return f"{command} failed{describe_error(failure)}. {outcome}"


def _lines(digest: Digest, *, is_whole: bool) -> Iterator[str]:
    def most(limit: int) -> int:
        return limit * (10 if is_whole else 1)

    def answered(exchange: Exchange, limit: int) -> str:
        is_cut_off = exchange == digest.last and not digest.is_complete
        label = "Stopped unfinished" if is_cut_off else "Ended" if exchange == digest.last else "Answered"
        return f"{label}: {cut(exchange.answer, most(limit)) or 'no answer was given'}"

    yield f"Asked: {cut(digest.subject.request, most(_REQUEST_CHARS))}"
    yield answered(digest.subject, _ANSWER_CHARS)
    # A later request may have undone the answer.
    if digest.last != digest.subject:
        yield f"Last asked: {cut(digest.last.request, most(_ITEM_CHARS))}"
        yield answered(digest.last, _ANSWER_CHARS // 2)
    if digest.files:
        yield f"Edited: {listed(digest.files, most(_FILES))}"
    if commits := [f"{commit.hash} {commit.subject}" for commit in reversed(digest.commits)]:
        yield f"Commits: {listed(commits, most(_COMMITS), '; ')}"
    # One command often reports several errors, which one change ends.
    failures = {f.fix or f.error: f for f in digest.failures if f.fix or is_whole}
    yield from map(describe_failure, list(failures.values())[-most(_FIXES) :])
    if is_whole and digest.open_tasks:
        yield f"Still to do: {listed(digest.open_tasks, most(_FILES), '; ')}"


def describe_error(failure: CommandFailure) -> str:
    error = failure.error
    what = ": ".join(filter(None, ("" if error.type == SHELL else error.type, failure.message)))
    where = error.test or error.function or error.file
    said = f": {one_line(what, _ERROR_CHARS)}".rstrip(".") if what else ""
    return f" in {cut(where, _ITEM_CHARS)}{said}" if where else said


def _describe_fix(fix: Fix) -> str:
    parts = (
        fix.edited and f"editing {listed(fix.edited, _FILES)}",
        fix.commands and f"running {', '.join(map(quoted, fix.commands[-_COMMANDS:]))}",
        fix.instead and f"running it as {quoted(fix.instead)}",
    )
    return "; ".join(part for part in parts if part) or "running it again, with no change seen"


def quoted(command: str) -> str:
    return f"`{one_line(command, _COMMAND_CHARS)}`"


def listed(items: Sequence[str], most: int, separator: str = ", ", unnamed: int = 0) -> str:
    more = f" and {rest} more" if (rest := max(len(items) - most, 0) + unnamed) else ""
    return separator.join(one_line(item, _ITEM_CHARS) for item in items[:most]) + more
