"""The file formats of a team's folder: library records and tombstones. Memory has the mirror's format."""

import os
import re

from attrs import evolve

from ctx_runtime.mirror import memory_file
from ctx_runtime.mirror.folder import name_for, stamps, temporaries
from ctx_runtime.mirror.memory_file import CONFLICT_MARKER, FORMAT_VERSION, as_body, fields_and_body
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.model.library import Imported
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.record import FromTeam
from ctx_runtime.team.connection import Team
from ctx_runtime.team.policy import Shared, as_shared
from ctx_runtime.text import front_matter
from ctx_runtime.text.strings import well_formed

# Knowledge bases, skills and handoffs stand apart, so that a thousand passages do not bury the Memory.
LIBRARY = "library"

_KINDS = {name: kind for name, kind in KINDS.items() if issubclass(kind.cls, Imported)}
_FORGOTTEN = re.compile(r"^forgotten:[ \t]*true[ \t]*$", re.MULTILINE)
_CONFLICT = re.compile(
    r"^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)


def all_stamps(folder: str) -> dict[str, str]:
    library = os.path.join(folder, LIBRARY)
    within = {} if os.path.islink(library) else stamps(library)
    return stamps(folder) | {f"{LIBRARY}/{name}": stamp for name, stamp in within.items()}


def all_temporaries(folder: str) -> list[str]:
    return [*temporaries(folder), *(f"{LIBRARY}/{n}" for n in temporaries(os.path.join(folder, LIBRARY)))]


def file_name(record_id: str, record: Shared | None) -> str:
    return f"{LIBRARY}/{name_for(record_id)}" if isinstance(record, Imported) else name_for(record_id)


def render(record: Shared, team: Team) -> str:
    """The same revision gives the same bytes in every clone."""
    given = record.from_team
    author = given.author if given and given.author and given.revision == record.revision else team.author
    record = evolve(as_shared(record), from_team=FromTeam(author=author))
    if isinstance(record, Memory):
        return memory_file.render(record)
    fields = to_json(record)
    named = {"id": fields.pop(KINDS[record.KIND].id_key), "type": record.KIND}
    text = fields[key := KINDS[record.KIND].text_key]
    # A body is read back trimmed. What that would change stays in the front matter, which is exact.
    in_body = as_body(text) == text == well_formed(text) and not CONFLICT_MARKER.search(text)
    body = fields.pop(key) if in_body else ""
    return front_matter.write(named | fields | {"formatVersion": FORMAT_VERSION}, body, blocks=True)


def parse_imported(text: str) -> Imported:
    """Parse a file of the library folder into a sealed record. Raises ValueError."""
    if CONFLICT_MARKER.search(text):
        raise ValueError("it has conflict markers")
    fields, body = fields_and_body(text)
    if (kind := str(fields.pop("type", None))) not in _KINDS:
        raise ValueError(f"a file in {LIBRARY}/ has the type {', '.join(_KINDS)}")
    fields.setdefault(str(_KINDS[kind].text_key), body)
    fields[_KINDS[kind].id_key] = fields.pop("id", None)
    record: Imported = from_json(fields, _KINDS[kind].cls)
    return record.sealed()


def tombstone(record_id: str) -> str:
    fields = {"id": record_id, "forgotten": True, "formatVersion": FORMAT_VERSION}
    return front_matter.write(fields, "This record was forgotten. The file tells every other clone so.")


def forgotten_id(text: str) -> str | None:
    """The id that a tombstone names. Raises ValueError if it is a broken one."""
    if not _FORGOTTEN.search(front_matter.split(text)[0] or ""):
        return None
    record_id = fields_and_body(text)[0].get("id")
    if not (isinstance(record_id, str) and record_id and record_id.isprintable()):
        raise ValueError("it says forgotten, and gives no id")
    return record_id


def sides(text: str) -> list[str]:
    """The two versions in a file that Git could not merge; otherwise none."""
    versions = [_CONFLICT.sub(lambda hunk, side=side: hunk[side], text) for side in (1, 2)]  # type: ignore[misc]
    return [] if versions[0] == text else versions
