"""Decide what may be sent to a team, and in what form. Everything that is sent is checked here."""

from typing import Literal

from attrs import evolve

from ctx_runtime.model.convert import to_json
from ctx_runtime.model.identity import compact_json
from ctx_runtime.model.kinds import KINDS, SHARED_KINDS, strings_in
from ctx_runtime.model.library import Document, Imported, Passage, Skill
from ctx_runtime.model.memory import USER_SCOPES, Memory
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.team.connection import Team
from ctx_runtime.text.secrets import looks_secret, without_private

Shared = Memory | Imported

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


def why_withheld(
    store: Reader, team: Team | None, record: Shared, *, has_copy: bool, document: Document | None = None
) -> Reason | None:
    """Why the record must not be sent, or None. With no `team`, it answers for any team of a project.

    A caller that judges many passages passes their `document`, whose size grows with their number.
    """
    if reason := unfit_for(team, record):
        return reason
    # What the team itself gave, or a concurrent edit that the merge set beside a shared record.
    given = record.from_team
    is_the_teams = team and given and (given.team, given.revision) == (team.name, record.revision)
    # A held record's file may be reformatted. Rewriting its row would name this user as its author.
    if record.is_held and not (is_the_teams and team and team.folder):
        return "unaccepted"
    if record.status == "candidate":
        if not is_the_teams:
            return "candidate"
    elif record.status != record.IN_FORCE and not has_copy:
        return "retired"
    return why_unsafe(store, record, document)


def unfit_for(team: Team | None, record: Shared) -> Reason | None:
    """Why the record may be neither sent to this team nor taken from it, or None."""
    if not record.key.isprintable() or len(record.key) > _LONGEST_ID:
        return "unfit"
    own = team is not None and team.is_own
    if isinstance(record, Imported):
        return "scope" if own or record.is_derived else None
    if record.scope_id or record.scope not in (USER_SCOPES if own else ("project",)):
        return "scope"
    return None if record.may_go("team") else "private"


def why_unsafe(store: Reader, record: Shared, document: Document | None = None) -> Reason | None:
    """Why the record's content must not be sent (too large, a secret, private text), or None."""
    content = to_json(record)
    if len(compact_json(content)) > MOST_BYTES:
        return "unfit"
    # A key, or a pair of tags, may be cut in two between passages, so the document's flags decide for them.
    whole = (document or store.find(Document, record.document_id)) if isinstance(record, Passage) else record
    if record.status != "removed" and isinstance(whole, Document | Skill) and whole.holds_secret:
        return "secret"
    if record.status != "removed" and isinstance(whole, Document) and whole.holds_private:
        return "private"
    text = "\n".join(strings_in(content, ["text", "reference", "label"]))
    if looks_secret(text):
        return "secret"
    return "private" if without_private(text) != text else None


def as_shared(record: Shared) -> Shared:
    """The record without this store's local marks: its origin, and whether it is held."""
    if record.from_team is None:
        return record
    waits = record.is_held and record.status == "candidate"
    return evolve(record.accepted() if waits else record, from_team=None)


def find_shared(store: Reader, record_id: str) -> Shared | None:
    record: Shared | None = store.unfiltered(record_id, SHARED_KINDS)
    return record


def label(record: Shared) -> str:
    """The record's name, or else its text."""
    return getattr(record, "name", None) or KINDS[record.KIND].text_of(record)
