"""Where imported records stand in the corpus. Each source has a shelf, so a choice of sources is exact."""

from ctx_runtime.model.convert import Json

SKILLS = "skills"
SHELVED_KINDS = ("passage", "skill")


def shelf_of(source_id: str) -> str:
    return f"documents:{source_id}"


def shelved(kind: str, record: Json) -> tuple[str, str] | None:
    """The shelf and the searched text of a passage or a Skill, unless it was removed."""
    if record["status"] != "active":
        return None
    if kind == "skill":
        return SKILLS, "\n".join(record[key] for key in ("name", "description", "instructions"))
    return shelf_of(record["sourceId"]), "\n".join([*reversed(record["headings"]), record["text"]])
