"""Managed skills: Skill folders kept in the store, with the SHA-256 of each file."""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.library import catalogue, skill_files
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.events import stored
from ctx_runtime.model.kinds import SKILL, SKILL_PARTITION
from ctx_runtime.model.library import Skill, SkillFile
from ctx_runtime.model.record import not_blank, not_negative
from ctx_runtime.operations.id_prefixes import whole_id
from ctx_runtime.operations.table import HandlerResult, operation
from ctx_runtime.search.engine import SearchQuery, search
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text import front_matter
from ctx_runtime.text.encoding import decode, decode_saved
from ctx_runtime.text.secrets import looks_secret

_SECRET_WARNING = "a file seems to hold a secret; it is kept as it is"


@frozen(kw_only=True)
class Publish(Strict):
    files: tuple[SkillFile, ...]
    # For a SKILL.md that gives none.
    default_name: str | None = None


@frozen(kw_only=True)
class SearchSkills(Strict):
    query: str = ""
    limit: int = field(default=20, validator=not_negative)


@frozen
class NameSkill(Strict):
    name: str = field(validator=not_blank)


@frozen
class SkillChange:
    skill_id: str
    name: str
    status: Literal["added", "updated", "unchanged", "removed"]
    files: int


@frozen
class SkillSummary:
    skill_id: str
    name: str
    description: str
    files: int
    updated_at: str


@frozen
class Skills:
    skills: tuple[SkillSummary, ...]


@operation("skill.publish", "write", text_limit=2 * skill_files.MOST_BYTES)
def publish(store: Reader, caller: Caller, request: Publish) -> HandlerResult[SkillChange]:
    """Store a Skill's files, in place of any Skill of the same name."""
    contents = skill_files.unpacked(request.files)
    entry = decode(contents[skill_files.ENTRY])
    try:
        header, instructions = front_matter.read(entry.text)
    except ValueError as fault:
        raise InvalidRequest(f"{skill_files.ENTRY}: {fault}") from None
    name = skill_files.require_name(header.get("name", request.default_name))
    description = header.get("description")
    if not (isinstance(description, str) and description.strip()):
        raise InvalidRequest(f"{skill_files.ENTRY} needs a `description` in its front matter")
    draft = Skill(
        skill_id=catalogue.id_for(store, SKILL.prefix, name),
        name=name,
        description=description.strip(),
        instructions=instructions.strip(),
        files=tuple(sorted(request.files, key=lambda file: file.path)),
        holds_secret=any(looks_secret(decode_saved(data)) for data in contents.values()),
        updated_at=caller.now,
    )
    skill = catalogue.next_revision(store, draft)
    status: Literal["added", "updated"] = "updated" if _find(store, name) else "added"
    warnings = [_SECRET_WARNING] * draft.holds_secret
    warnings += [f"{skill_files.ENTRY}: {entry.doubt}"] * bool(entry.doubt)
    return HandlerResult(
        SkillChange(draft.key, name, status if skill else "unchanged", len(contents)),
        [stored("published", skill)] if skill else [],
        {"warning": "; ".join(warnings)} if warnings else {},
    )


@operation("skill.search", "read", needs_index=True)
def search_skills(store: Reader, caller: Caller, request: SearchSkills) -> Skills:
    """Find published Skills by what they are for. With no query, list them."""
    if request.query.strip():
        scored = search(
            store, SearchQuery(text=request.query, partitions=[SKILL_PARTITION], limit=request.limit)
        ).scored
        found = [skill for entry in scored if (skill := store.find(Skill, entry.record_id))]
    else:
        found = list(store.records(Skill, status="active", newest_first=True, limit=request.limit))
    return Skills(
        tuple(SkillSummary(s.key, s.name, s.description, len(s.files), s.updated_at) for s in found)
    )


@operation("skill.get", "read", needs_index=True)
def get(store: Reader, caller: Caller, request: NameSkill) -> Skill:
    """Get a published Skill with its files."""
    if skill := _find(store, request.name.strip()) or _find(store, whole_id(store, request.name)):
        return skill
    raise NotFound(f"there is no Skill {request.name[:80]!r}; `ctx skills search` lists them")


@operation("skill.remove", "write")
def remove(store: Reader, caller: Caller, request: NameSkill) -> HandlerResult[SkillChange]:
    """Withdraw a published Skill. Installed copies stay."""
    skill = get(store, caller, request)
    removed = skill.revised(status="removed", instructions="", files=(), updated_at=caller.now)
    return HandlerResult(
        SkillChange(skill.key, skill.name, "removed", len(skill.files)), [stored("removed", removed)]
    )


def _find(store: Reader, name: str) -> Skill | None:
    skill = store.find(Skill, name) or store.find(Skill, catalogue.id_for(store, SKILL.prefix, name))
    return skill if skill and skill.status == "active" else None
