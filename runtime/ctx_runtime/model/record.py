"""What every stored record has in common: an id, a revision, and the revisions that it descends from.

A revision is a hash of the record's content and its parent revision. A version counter would not do: the v1
and Markdown files are edited by people and tools that would not increment it, and two machines would give the
same number to different edits. With a hash, a record that does not match its revision has been edited, and
the revision that it still carries names what the edit started from.

A record is "sealed" when its revision matches its content. Only sealed records are stored or merged.
"""

import copy
from typing import Any, ClassVar, Self, TypeVar

from attrs import Attribute, evolve, field, frozen

from ctx_runtime.base.clock import parse_time
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import OPTIONAL, UNKNOWN_KEYS, Json, json_key, to_json
from ctx_runtime.model.fields import OPAQUE
from ctx_runtime.model.identity import content_hash

# Keys that say where a record is or how it was shown, not what it holds.
_OUTSIDE_REVISION = ("revision", "earlierRevisions", "projectRoot", "reviewNeeded", "fromTeam")
EARLIER_KEPT = 16

R = TypeVar("R", bound="Record")


@frozen(kw_only=True)
class Record:
    """A revision hashes the content and the parent revision, so an edit made elsewhere shows."""

    KIND: ClassVar[str]
    ID_FIELD: ClassVar[str]
    # Lets a copy that is several edits ahead be told from one that was edited concurrently.
    KEEPS_LINEAGE: ClassVar[bool] = False

    revision: str | None = field(default=None, metadata=OPTIONAL)
    parent_revision: str | None = field(default=None, metadata=OPTIONAL)
    earlier_revisions: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
    unknown_keys: Json = field(factory=dict, metadata=UNKNOWN_KEYS, hash=False)

    @property
    def key(self) -> str:
        return str(getattr(self, self.ID_FIELD))

    @property
    def lineage(self) -> tuple[str, ...]:
        """The revisions before this one, newest first, as far as the record tells."""
        return (self.parent_revision, *self.earlier_revisions) if self.parent_revision else ()

    def revisioned(self) -> Json:
        """The JSON that the revision is a hash of."""
        content: Json = to_json(self)
        for key in _OUTSIDE_REVISION:
            content.pop(key, None)
        return content

    def sealed(self) -> Self:
        """The record with a revision that matches its content.

        If it already matches, the record is returned as it is. Otherwise it was edited, here or elsewhere,
        and the revision that it carries becomes the parent of the new one.
        """
        content = self.revisioned()
        if self.revision is not None:
            if content_hash(content)[:16] == self.revision:
                return self
            content["parentRevision"] = self.revision
        return evolve(
            self,
            revision=content_hash(content)[:16],
            parent_revision=self.revision or self.parent_revision,
            earlier_revisions=self.lineage[:EARLIER_KEPT] if self.KEEPS_LINEAGE and self.revision else (),
        )

    def revised(self, **changes: Any) -> Self:
        return evolve(self, **changes).sealed()


@frozen(kw_only=True)
class FromTeam:
    """This store's own notes on a record that a team gave it."""

    team: str | None = field(default=None, metadata=OPTIONAL)
    author: str | None = field(default=None, metadata=OPTIONAL)
    # The revision that the author wrote.
    revision: str | None = field(default=None, metadata=OPTIONAL)
    # It is in force for its author, and nobody here has accepted it.
    held: bool = field(default=False, metadata=OPTIONAL)
    # Stands in for a rule's own `approval`, which is its author's.
    approval: str | None = field(default=None, metadata=OPTIONAL)


@frozen(kw_only=True)
class Shareable(Record):
    """Holding, accepting and approving leave the revision alone, so that no team sees them as edits."""

    KEEPS_LINEAGE = True
    # The status that a held record has for its author. Here it is a candidate.
    IN_FORCE: ClassVar[str]

    from_team: FromTeam | None = field(default=None, metadata=OPTIONAL | OPAQUE)

    @property
    def is_held(self) -> bool:
        return self.from_team is not None and self.from_team.held

    def revisioned(self) -> Json:
        content = super().revisioned()
        if self.is_held and content["status"] == "candidate":
            content["status"] = self.IN_FORCE
        return content

    def accepted(self) -> Self:
        """A held record with the status that it has for its author. The revision does not change."""
        in_force: Json = {"status": self.IN_FORCE}
        return evolve(self, from_team=evolve(self.from_team or FromTeam(), held=False), **in_force)


def not_blank(_: object, attribute: "Attribute[Any]", value: str | None) -> None:
    if value is not None and not value.strip():
        raise ValueError(f"{json_key(attribute)} is empty; give some text")


def not_negative(_: object, attribute: "Attribute[Any]", value: float | None) -> None:
    if value is not None and value < 0:
        raise ValueError(f"{json_key(attribute)} must be 0 or more")


def a_time(_: object, attribute: "Attribute[Any]", value: str | None) -> None:
    try:
        if value is not None:
            parse_time(value)
    except InvalidRequest as error:
        raise ValueError(f"{json_key(attribute)}: {error}") from None


def a_file_name(_: object, attribute: "Attribute[Any]", value: str) -> None:
    """For the ids that name a file or folder, which must stay inside the store."""
    if not value.replace("-", "").replace("_", "").replace(".", "").isalnum() or len(value) > 200:
        raise ValueError(f"{json_key(attribute)} may hold only letters, digits, '-', '_' and '.'")


def shown_with(record: R, **changes: object) -> R:
    """A copy to show, not to store. It is not validated, since a text may be cut to nothing."""
    shown = copy.copy(record)
    for name, value in changes.items():
        object.__setattr__(shown, name, value)
    return shown
