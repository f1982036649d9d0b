"""What a user imports: documents, cut into passages and grouped in sources; Skill folders; handoffs.

Ids follow from names and content, so that two machines that import the same thing hold the same records.
Removal is a revision like any other, with the text left out.
"""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL, Json
from ctx_runtime.model.fields import LABEL, OPAQUE, REFERENCE, SEARCHED
from ctx_runtime.model.record import Shareable, a_time, not_blank

# The ids of the two sources that ctx derives from the repository, and keeps current by itself.
REPO_DOCS, REPO_COMMITS = "src-repo-docs", "src-repo-commits"


@frozen(kw_only=True)
class Imported(Shareable):
    IN_FORCE = "active"

    # Only what a team gave is ever a candidate.
    status: Literal["active", "removed", "candidate"] = "active"
    updated_at: str = field(validator=a_time)

    @property
    def is_derived(self) -> bool:
        return getattr(self, "source_id", None) in (REPO_DOCS, REPO_COMMITS)

    def replaces(self, current: "Imported") -> bool:
        """These are copies of files that live elsewhere, so of two concurrent imports the later stands."""
        if current.revision in self.lineage or self.revision in current.lineage:
            return current.revision in self.lineage
        return (self.updated_at, self.revision or "") > (current.updated_at, current.revision or "")


@frozen(kw_only=True)
class DocumentSource(Imported):
    KIND = "source"
    ID_FIELD = "source_id"

    source_id: str = field(validator=not_blank)
    name: str = field(validator=not_blank, metadata=REFERENCE)
    description: str = ""


@frozen
class Placement:
    """Where a passage stands. It is kept here, so that an edit above a passage leaves the passage alone."""

    passage_id: str
    first_line: int
    last_line: int


@frozen(kw_only=True)
class Document(Imported):
    KIND = "document"
    ID_FIELD = "document_id"

    document_id: str = field(validator=not_blank)
    source_id: str
    name: str = field(metadata=REFERENCE)
    sha256: str = field(metadata=OPAQUE)
    placements: tuple[Placement, ...] = field(default=(), metadata=OPAQUE)
    # Some of it stands in `<private>` tags. Also set on a derived document, which release 0.9 then keeps
    # from a team as well.
    holds_private: bool = field(default=False, metadata=OPTIONAL)
    holds_secret: bool = field(default=False, metadata=OPTIONAL)
    # For a file from outside the project: a hash of the folder that it was imported from.
    origin: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)
    # The hosts that put this file in their model's context themselves.
    loaded_by: tuple[str, ...] = field(default=(), metadata=OPTIONAL | LABEL)


@frozen(kw_only=True)
class Passage(Imported):
    KIND = "passage"
    ID_FIELD = "passage_id"

    passage_id: str = field(validator=not_blank)
    document_id: str
    source_id: str
    # Outermost first.
    headings: tuple[str, ...] = field(default=(), metadata=REFERENCE)
    text: str


@frozen(kw_only=True)
class SkillFile:
    path: str = field(metadata=REFERENCE)
    sha256: str = field(metadata=OPAQUE)
    # A file that is UTF-8 has `text`, and any other has `base64`.
    text: str | None = field(default=None, metadata=OPTIONAL)
    base64: str | None = field(default=None, metadata=OPTIONAL | OPAQUE)
    executable: bool = field(default=False, metadata=OPTIONAL)


@frozen(kw_only=True)
class Skill(Imported):
    KIND = "skill"
    ID_FIELD = "skill_id"

    skill_id: str = field(validator=not_blank)
    name: str = field(metadata=REFERENCE | SEARCHED)
    description: str = field(metadata=SEARCHED)
    instructions: str = field(metadata=SEARCHED)
    files: tuple[SkillFile, ...] = ()
    holds_secret: bool = field(default=False, metadata=OPTIONAL)


@frozen(kw_only=True)
class Handoff(Imported):
    """A copy of one task, as it stood when the user shared it. Its parts are the records' own JSON."""

    KIND = "handoff"
    ID_FIELD = "handoff_id"

    handoff_id: str = field(validator=not_blank)
    context_id: str
    title: str
    context: Json
    # Oldest first.
    snapshots: tuple[Json, ...] = ()
    notes: tuple[Json, ...] = ()
