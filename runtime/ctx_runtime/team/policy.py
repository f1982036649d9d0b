"""What may go to a team, and in what form. Every way out asks here."""

import re
from collections.abc import Iterator
from typing import Literal

from attrs import evolve

from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.events import RECORD_CLASSES
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.library import Document, DocumentSource, Handoff, Imported, Passage, Skill
from ctx_runtime.model.memory import USER_SCOPES, Memory
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.team.connection import Team
from ctx_runtime.text.secrets import looks_secret, without_private

Shared = Memory | Imported

SHARED_CLASSES: dict[str, type[Shared]] = {
    kind: cls for kind, cls in RECORD_CLASSES.items() if issubclass(cls, Memory | Imported)
}
SHARED_KINDS = tuple(SHARED_CLASSES)
# A Skill of the largest size fits, and so does a page of records in one message to the service.
MOST_BYTES = 6 * 1024 * 1024
_LONGEST_ID = 512

Reason = Literal[
    "candidate", "retired", "unaccepted", "private", "secret", "scope", "unfit", "unreadable", "withdrawn"
]
REASONS: dict[Reason, str] = {
    "candidate": "it is not verified",
    "retired": "it was retired before the team had it",
    "unaccepted": "it came from a team, and is not accepted here",
    "private": "it is private",
    "secret": "it seems to hold a secret",
    "scope": "its scope is not the one that is shared",
    "unfit": f"it is over {MOST_BYTES >> 20} MiB, or its id is not printable",
    "unreadable": "the team's copy cannot be read by this ctx",
    "withdrawn": "a teammate has taken it back",
}
# For these, a copy that the team has is taken back too.
WITHDRAWING: tuple[Reason, ...] = ("private", "secret", "scope")

# These hold ids and hashes, which look as random as a key does, and bytes that were judged on import.
_NOT_WRITTEN = re.compile(
    r".*[a-z](Id|Ids|Hash|Revision|Revisions|Commit)|id|commit|revision|sha256|approval|fingerprints|"
    r"fileDigests|base64|supersedes|supersededBy|restsOn|outlived|conflictsWith|fromTeam|placements"
)


def why_withheld(store: Reader, team: Team | None, record: Shared, *, has_copy: bool) -> Reason | None:
    """With no team, the answer for any that a project could join."""
    if reason := unfit_for(team, record):
        return reason
    # What the team itself gave, or a concurrent edit that the merge set beside a shared record.
    given = record.from_team
    is_the_teams = team and given and (given.team, given.revision) == (team.name, record.revision)
    # A file may be tidied. A row would come to name this user as its author.
    if record.is_held and not (is_the_teams and team and team.folder):
        return "unaccepted"
    if record.status == "candidate":
        if not is_the_teams:
            return "candidate"
    elif record.status != record.IN_FORCE and not has_copy:
        return "retired"
    return why_unsafe(store, record)


def unfit_for(team: Team | None, record: Shared) -> Reason | None:
    """What neither goes to this team nor is taken from it."""
    if not record.key.isprintable() or len(record.key) > _LONGEST_ID:
        return "unfit"
    own = team is not None and team.is_own
    if isinstance(record, Imported):
        return "scope" if own else None
    if record.scope_id or record.scope not in (USER_SCOPES if own else ("project",)):
        return "scope"
    return None if record.may_go("team") else "private"


def why_unsafe(store: Reader, record: Shared) -> Reason | None:
    content = to_json(record)
    if len(compact_json(content)) > MOST_BYTES:
        return "unfit"
    # A key, or a pair of tags, may be cut in two between passages, so their document's word counts for them.
    whole = store.find(Document, record.document_id) if isinstance(record, Passage) else record
    if record.status != "removed" and isinstance(whole, Document | Skill) and whole.holds_secret:
        return "secret"
    if record.status != "removed" and isinstance(whole, Document) and whole.holds_private:
        return "private"
    text = "\n".join(_written(content))
    if looks_secret(text):
        return "secret"
    return "private" if without_private(text) != text else None


def as_shared(record: Shared) -> Shared:
    """Without what this store has noted on it."""
    if record.from_team is None:
        return record
    waits = record.is_held and record.status == "candidate"
    return evolve(record.accepted() if waits else record, from_team=None)


def find_shared(store: Reader, record_id: str) -> Shared | None:
    query = f"SELECT kind FROM records WHERE id = ? AND +kind IN {SHARED_KINDS}"
    row = store.db.execute(query, (record_id,)).fetchone()
    return store.find(SHARED_CLASSES[row[0]], record_id) if row else None


def label(record: Shared) -> str:
    """What a person knows it by."""
    if isinstance(record, DocumentSource | Document | Skill):
        return record.name
    return record.title if isinstance(record, Handoff) else getattr(record, "text", "")


def _written(content: Json | list[object] | object) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, list):
        for item in content:
            yield from _written(item)
    elif isinstance(content, dict):
        for key, value in content.items():
            if not _NOT_WRITTEN.fullmatch(key):
                yield from _written(value)
