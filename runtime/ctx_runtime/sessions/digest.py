"""A conversation in brief, made from its turns with no model.

A digest is never stored. It is worked out whenever it is read, so it cannot fall behind its turns or outlive
one that was erased. It is history: it reports what was said and done, and nobody has verified it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar

from attrs import frozen

from ctx_runtime.model.turn import DIGEST_PREFIX, Turn, digest_id, request_id_of
from ctx_runtime.sessions.failures import CommandFailure, failures_in
from ctx_runtime.sessions.tool_output import NEW_COMMIT
from ctx_runtime.store.index.digest_turns import DigestTurns
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.text.strings import one_line
from ctx_runtime.text.tool_names import is_editing_tool, is_shell_tool

DIGEST = "digest"

_MESSAGE_CHARS = 600
# A commit that prints nothing is known by its message.
_QUIET_COMMIT = re.compile(r"""\bgit commit(?=.* (?:-a?q|--quiet)).* -\w*m ?["'](?!\$\()([^"'\n]+)""")
# Code blocks, headings, emphasis, and the words with which an agent leads up to its report.
_PADDING = re.compile(
    r"(?s:```.*?```)|^#+ .*|\*\*(\w[^*`\n]*)\*\*|\A\w+! |\b(?:Here's|Here is|Let me) [^.\n]{0,80}:$",
    re.MULTILINE,
)


@frozen
class Exchange:
    """A request, and the agent's last message before the next one."""

    turn_id: str
    at: str
    request: str
    answer: str


@frozen
class DigestCommit:
    # Empty if Git did not print it.
    hash: str
    subject: str


@frozen(kw_only=True)
class Digest:
    KIND: ClassVar[str] = DIGEST

    session: str
    host: str | None
    # That of the last turn which names one.
    branch: str | None
    last_at: str
    # The request by which the digest was found, or else the first; and the last.
    subject: Exchange
    last: Exchange
    # The agent had the last word. Otherwise the conversation stopped in the middle of its work.
    is_complete: bool
    # From the agent's own task list.
    open_tasks: tuple[str, ...]
    # Those edited since the subject's request come first.
    files: tuple[str, ...]
    commits: tuple[DigestCommit, ...]
    # Each error once, as it last occurred, in that order.
    failures: tuple[CommandFailure, ...]

    @property
    def id(self) -> str:
        return digest_id(self.subject.turn_id)


def find_digest(store: Reader, record_id: str) -> Digest | None:
    request = Turns(store).find(request_id_of(record_id)) if record_id.startswith(DIGEST_PREFIX) else None
    return read_digest(store, request.session, request.turn_id) if request else None


def read_digest(store: Reader, session: str, request_id: str | None = None) -> Digest | None:
    """None if nothing was asked in the session. Its subject is the given request, or else the first."""
    index = DigestTurns(store)
    first, last = index.outer_requests(session)
    if (subject := first and read_exchange(store, request_id or first)) and last:
        return digest_of(subject, read_exchange(store, last) or subject, index.work(session))
    return None


def read_exchange(store: Reader, request_id: str) -> Exchange | None:
    if (pair := DigestTurns(store).exchange(request_id)) is None:
        return None
    request, answer = pair
    said = answer.text[: 8 * _MESSAGE_CHARS] if answer else ""
    said = _PADDING.sub(r"\1", said).strip() or said
    return Exchange(
        request_id, request.at, one_line(request.text, _MESSAGE_CHARS), one_line(said, _MESSAGE_CHARS)
    )


def digest_of(subject: Exchange, last: Exchange, turns: Sequence[Turn]) -> Digest:
    """The turns come oldest first. Those that only read or talk may be left out."""
    failures = list(failures_in(turns))
    latest = {failure.error: place for place, failure in enumerate(failures)}
    return Digest(
        session=turns[-1].session,
        host=turns[-1].host,
        branch=next((turn.branch for turn in reversed(turns) if turn.branch), None),
        last_at=turns[-1].at,
        subject=subject,
        last=last,
        is_complete=turns[-1].role == "assistant",
        open_tasks=next((turn.open_tasks for turn in reversed(turns) if turn.open_tasks is not None), ()),
        files=edited_files(sorted(turns, key=lambda turn: turn.at < subject.at)),
        commits=tuple(dict.fromkeys(commit for turn in turns for commit in _commits(turn))),
        failures=tuple(failures[place] for place in sorted(latest.values())),
    )


def edited_files(turns: Sequence[Turn]) -> tuple[str, ...]:
    edits = (turn for turn in turns if turn.outcome == "ok" and is_editing_tool(turn.tool))
    return tuple(dict.fromkeys(path for turn in edits for path in turn.paths))


def _commits(turn: Turn) -> Iterator[DigestCommit]:
    if not (is_shell_tool(turn.tool) and "git " in turn.call):
        return
    if printed := NEW_COMMIT.findall(turn.text):
        yield from (DigestCommit(commit[:7], subject.strip()) for commit, subject in printed)
    elif turn.outcome == "ok" and (quiet := _QUIET_COMMIT.search(turn.call)):
        yield DigestCommit("", quiet[1])
