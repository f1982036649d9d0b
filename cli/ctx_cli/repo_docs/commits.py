"""Read recent commit messages, and find among them the reverts that say why."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from ctx_runtime.library.repository import Revert, ScannedDocument, with_plain_newlines
from ctx_runtime.model.library import REPO_COMMITS
from ctx_runtime.text.secrets import scrub
from ctx_runtime.text.strings import cut, one_line, well_formed
from ctx_runtime.text.terms import terms
from ctx_runtime.workspace.git import list_from_git, read_head, repository_at

RECENT_COMMITS = 300
_READ_COMMITS, _MESSAGE_CHARS = 1000, 1500
_MOST_REVERTS, _LEAST_REASON_TERMS, _REASON_CHARS = 5, 4, 500
# Counted back from the newest commit. The code that an older revert speaks of has mostly changed.
_OLDEST_REVERT = timedelta(days=3 * 365)

_BOT = re.compile(r"\[bot\]|^(dependabot|renovate)", re.IGNORECASE)
# People's names and addresses, and the marks of tools.
_TRAILER = re.compile(
    r"^[ \t]*([\w-]+-(by|id):.*|-{3,}|\W*generated with .*|\(cherry picked from .*)$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_REVERT = re.compile(
    r"(?:\w+(?:\([^)]*\))?: )?revert(?:s|ed)?(?:\([^)]*\))?:? +"
    r"(?:\"(.+)\"|(.+?)(?:,? (?:because|since|due to) |$))",
    re.IGNORECASE,
)
# A subject such as "revert the timeout to 5 s" names what was restored, and not what was tried.
_RESTORES = re.compile(r"(?:^| )(?:back|to) ", re.IGNORECASE)
_PULL_REQUEST = re.compile(r"\s*\(#\d+\)")
_BOILERPLATE = re.compile(
    r"this reverts (commit )?[0-9a-f]{7,64}(, reversing\s+changes made to [0-9a-f]+)?\.?"
    r"|^reverts \S*#\d+\.?|^\W*revert \".*|https?://\S+|^(fix(es)?|closes?|refs?|see):? \S*#\d+$"
    r"|reverting commits?:?|\b(?=[a-f]*\d)[0-9a-f]{7,64}\b",
    re.IGNORECASE | re.MULTILINE,
)
# The change is expected back, or was never meant, so the revert says nothing against the approach.
_NO_VERDICT = re.compile(
    r"temporar|for now|accident|by mistake|wrong branch|too early|re-?land|re-?appl|next (major|release)",
    re.IGNORECASE,
)


class LoggedCommit(NamedTuple):
    # The short hash and the date.
    name: str
    day: date
    message: str

    @property
    def subject(self) -> str:
        return _PULL_REQUEST.sub("", self.message.partition("\n")[0])

    def document(self) -> ScannedDocument:
        """Scrubbed before it is cut, since half a key is not recognised."""
        return ScannedDocument(REPO_COMMITS, self.name, cut(scrub(self.message), _MESSAGE_CHARS))


def recent_commits(root: str) -> list[LoggedCommit]:
    """Newest first, without merges and bots' commits. A project inside a repository gets only its own."""
    if read_head(root).commit is None:
        return []
    options = ("--no-merges", "--no-notes", "--encoding=UTF-8", f"--max-count={_READ_COMMITS}")
    paths = () if repository_at(root) else (".",)
    entries = list_from_git(root, "log", *options, "--format=%H%n%cs%n%an%n%B", "HEAD", "--", *paths)
    if entries is None:
        raise OSError(f"git could not read the log of {root}")
    commits = []
    for entry in entries:
        commit, day, author, message = well_formed(entry).split("\n", 3)
        message = _TRAILER.sub("", with_plain_newlines(message)).strip()
        if message and not _BOT.search(author):
            commits.append(LoggedCommit(f"{commit[:10]} {day}", date.fromisoformat(day), message))
    return commits


def explained_reverts(commits: Sequence[LoggedCommit]) -> list[Revert]:
    """The newest few that give a reason, and whose change has not come back since."""
    return list(_explained(commits))[:_MOST_REVERTS]


def _explained(commits: Sequence[LoggedCommit]) -> Iterator[Revert]:
    for place, commit in enumerate(commits):
        if commits[0].day - commit.day > _OLDEST_REVERT or not (match := _REVERT.match(commit.subject)):
            continue
        attempt = match[1] or match[2]
        if match[2] and _RESTORES.search(attempt):
            continue
        if _REVERT.match(attempt) or any(attempt in later.subject for later in commits[:place]):
            continue
        said = f"{commit.subject[match.end() :]}\n{scrub(commit.message).partition(chr(10))[2]}"
        reason = one_line(_BOILERPLATE.sub("", said).strip(" \n:,-*"), _REASON_CHARS)
        if len({*terms(reason)} - {*terms(attempt)}) >= _LEAST_REASON_TERMS and not _NO_VERDICT.search(said):
            yield Revert(scrub(attempt), reason, commit.document())
