"""One Memory as a Markdown file: its words as the body, and all else, its revision too, as front matter.

The same record always gives the same bytes, and those bytes give the same record back.
"""

import re
from contextlib import suppress
from typing import Any

from ctx_runtime.model.convert import Json, camel_case, from_json, to_json
from ctx_runtime.model.kinds import KINDS
from ctx_runtime.model.memory import MEMORY_CLASSES, Deadend, Knowledge, Memory, type_of
from ctx_runtime.model.triggers import checked
from ctx_runtime.text import front_matter
from ctx_runtime.text.lists import split_labels
from ctx_runtime.text.strings import well_formed

FORMAT_VERSION = 1
TEXT_LIMIT = 64 * 1024

_FIRST = ("id", "type", "status", "title", "reason", "scope", "tags", "cues", "triggers", "evidence")
_LISTS = ("tags", "cues", "triggers", "guards", "evidence", "reasons", "alternatives")
CONFLICT_MARKER = re.compile("^(<{7}|>{7})( |$)", re.MULTILINE)
_ID_LINE = re.compile(r"""^id:[ \t]*["']?([^\s"']+)""", re.MULTILINE)


def render(memory: Memory) -> str:
    id_key, text_key, evidence_key = _keys(type(memory))
    fields = to_json(memory)
    fields.pop("kind", None)
    body = fields.pop(text_key)
    fields |= {"id": fields.pop(id_key), "type": type_of(memory), "evidence": fields.pop(evidence_key)}
    if isinstance(memory, Knowledge) and memory.kind == Deadend.KIND:
        fields |= {"type": Knowledge.KIND, "kind": memory.kind}
    ordered = {key: fields[key] for key in _FIRST if key in fields} | fields
    said = {k: v for k, v in ordered.items() if v not in (None, []) or k in memory.unknown_keys}
    return front_matter.write(said | {"formatVersion": FORMAT_VERSION}, as_body(body))


def parse(text: str, defaults: Json, held: Memory | None = None) -> Memory:
    """The record, not yet sealed. `defaults` fills in what the file leaves out. Raises ValueError."""
    if not CONFLICT_MARKER.search(text):
        return _parsed(text, defaults, held)
    # A Memory may quote markers. Then they are part of what its revision is a hash of.
    with suppress(ValueError):
        if (memory := _parsed(text, defaults, held)).sealed() is memory:
            return memory
    raise ValueError("it has conflict markers")


def fields_and_body(text: str) -> tuple[Json, str]:
    fields, body = front_matter.read(text)
    if fields.pop("formatVersion", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError("its formatVersion is not one that this ctx knows; upgrade ctx")
    return fields, as_body(body)


def _parsed(text: str, defaults: Json, held: Memory | None) -> Memory:
    fields, body = fields_and_body(text)
    known = {key: value for key, value in fields.items() if value is not None}
    fields = (
        defaults | known | {k: None for k in fields if k not in known and held and k in held.unknown_keys}
    )
    body = well_formed(body)
    if not body or "\0" in body or len(body.encode()) > TEXT_LIMIT:
        raise ValueError("its body must be text, from one word to 64 KiB")
    kind = fields.pop("type", "fact")
    cls = MEMORY_CLASSES[Deadend.KIND if kind == Deadend.KIND else Knowledge.KIND]
    id_key, text_key, evidence_key = _keys(cls)
    if held and held.KIND != cls.KIND:
        raise ValueError("a Deadend and Knowledge cannot turn into each other; make a new file with no id")
    if held and as_body(words := to_json(held)[text_key]) == body:
        body = words
    fields |= {key: _as_list(key, fields[key]) for key in _LISTS if key in fields}
    fields |= {key: str(fields[key]) for key in ("title", "reason") if type(fields.get(key)) in (int, float)}
    fields.pop("reviewNeeded", None)
    fields |= {id_key: fields.pop("id"), text_key: body, evidence_key: fields.pop("evidence", [])}
    memory: Memory = from_json(({"kind": kind} if cls is Knowledge else {}) | fields, cls)
    if not memory.key.isprintable():
        raise ValueError("its id is not printable")
    for trigger in memory.triggers:
        checked(trigger)
    return memory


def claimed_id(text: str) -> str | None:
    """The id that a file gives itself, even if the file is broken."""
    header = front_matter.split(text)[0]
    match = _ID_LINE.search(text if header is None else header)
    return match[1] if match else None


def as_body(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _as_list(key: str, value: Any) -> Any:
    """People write `tags: a, b`, a single item with no dash, and a year with no quotes."""
    if isinstance(value, str):
        return split_labels(value) if key == "tags" else [value]
    items = value if isinstance(value, list) else [value]
    return [str(item) if type(item) is int else item for item in items]


def _keys(cls: type[Memory]) -> tuple[str, str, str]:
    """The record's own keys for what every file calls its id, its body and its evidence."""
    kind = KINDS[cls.KIND]
    return kind.id_key, str(kind.text_key), camel_case(cls.EVIDENCE_FIELD)
