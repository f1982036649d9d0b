"""One Memory as a Markdown file: its words as the body, and all else, its revision too, as front matter.

The same record always gives the same bytes, and those bytes give the same record back.

A note from Obsidian or the like may use one of our keys in a sense of its own, as in `status: draft`. That
property stays, and ours is written beside it as `ctx-status`.
"""

import re
from contextlib import suppress
from typing import Any

from ctx_runtime.model.convert import Json, camel_case, from_json, json_fields, json_key, to_json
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
# Never the note's own. A mistake in one of these must be reported, since it could widen who gets the Memory.
_ALWAYS_OURS = ("id", "sensitivity", "expiresAt", "triggers", "applicability", "scopeId")
# The record's key for the note's properties that clash with ours, and what ours then begin with in the file.
_OWN, _OURS = "noteProperties", "ctx-"
CONFLICT_MARKER = re.compile("^(<{7}|>{7})( |$)", re.MULTILINE)
_WRITTEN_BY_US = re.compile("^formatVersion:", re.MULTILINE)
_KEYS = {*_FIRST, *(json_key(field) for cls in MEMORY_CLASSES.values() for field in json_fields(cls))}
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
    if isinstance(own := said.get(_OWN), dict) and own and _KEYS.issuperset(own):
        del said[_OWN]
        said = said | own | {_OURS + key: said.get(key) for key in own}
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
    own = {key: value for key, value in fields.items() if key in _KEYS and _OURS + key in fields}
    fields.update({key: fields.pop(_OURS + key) for key in own})
    if type(fields.get("id")) is int:
        fields["id"] = str(fields["id"])
    if not _WRITTEN_BY_US.search(text):
        own |= {key: fields.pop(key) for key in list(fields) if _clashes(key, fields[key], defaults)}
    return _record(fields | ({_OWN: own} if own else {}), body, defaults, held)


def _clashes(key: str, value: Any, defaults: Json) -> bool:
    """Whether the key is one of ours, and cannot have this value."""
    if key in _ALWAYS_OURS or key not in _KEYS:
        return False
    try:
        _record({key: value}, "text", defaults, None)
    except ValueError:
        return True
    return False


def _record(fields: Json, body: str, defaults: Json, held: Memory | None) -> Memory:
    # An empty value leaves one of our keys at its default. An empty property of the note's own is kept.
    kept = {*(fields.keys() - _KEYS), *(held.unknown_keys if held else ())}
    fields = defaults | {key: value for key, value in fields.items() if value is not None or key in kept}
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
