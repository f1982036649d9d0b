"""The kinds of record: one table that the index, search, `get`, forget, the v1 files and team sync all read.

A kind says how its records are named, filed and shared. What each field holds is declared on the field (see
`fields.py`), so adding a field changes only its class. Much of the store works on a record's JSON, without
the cost of building the object, so this module speaks of JSON keys.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

import attrs
from attrs import frozen

from ctx_runtime.model.context import Context, Focus, Note, Snapshot
from ctx_runtime.model.convert import Json, camel_case, from_json, json_fields, json_key, to_json
from ctx_runtime.model.events import StreamName
from ctx_runtime.model.fields import Content
from ctx_runtime.model.library import Document, DocumentSource, Handoff, Passage, Skill
from ctx_runtime.model.memory import Deadend, Knowledge, Memory, Use
from ctx_runtime.model.record import Record
from ctx_runtime.model.turn import TURN_PREFIX, Turn

# Partitions of the search index. Each is ranked with statistics of its own. The vector file stores the names.
VERIFIED_PARTITION, UNVERIFIED_PARTITION = "memory", "unverified"
SKILL_PARTITION, TURN_PARTITION, DIGEST_PARTITION = "skills", "turn", "digest"

WITHHELD = "[withheld]"

M = TypeVar("M", bound=Memory)

_SAFE_TO_SHOW = ("status", "scope", "createdAt", "updatedAt", "revision", "retiredAs")
_IDENTIFIER_KEY = re.compile(r".*[a-z](Id|Ids|At|Hash|Revision|Revisions|Commit)|id|at|commit|revision")


@frozen(kw_only=True, eq=False, slots=False)
class RecordKind:
    cls: Any
    # How the ids that ctx makes begin. A record from another tool may have any id.
    prefix: str = ""
    stream: StreamName = "records"
    # The key of its main text, which is the body of its Markdown file.
    text_key: str | None = None
    # The key by which the index groups these records, and the key of the time by which it orders them.
    owner_key: str | None = None
    time_key: str = "updatedAt"
    # `dependent`: erased with its owner. `inseparable`: its owner is erased with it, too.
    ownership: Literal["independent", "dependent", "inseparable"] = "independent"
    # Whether dates alone, with no query, select it for erasure.
    is_dated: bool = False
    # Where a record is searched; None if it is not.
    partition: Callable[[Json], str | None] = lambda _: None
    # Stands in for the fields that are marked SEARCHED.
    search_text: Callable[[Json], str] | None = None
    # Its file in the v1 format, as a template over the record, and the TypeScript tool's lock on that file.
    v1_path: str | None = None
    v1_lock: str | None = None
    is_shared: bool = False
    # The command that an error suggests.
    listed_by: str = "ctx search"

    @cached_property
    def name(self) -> str:
        return str(self.cls.KIND)

    @cached_property
    def id_key(self) -> str:
        return camel_case(self.cls.ID_FIELD)

    @cached_property
    def searched_fields(self) -> list["attrs.Attribute[Any]"]:
        return [field for field in json_fields(self.cls) if "searched" in field.metadata]

    @cached_property
    def _searched_keys(self) -> list[str]:
        return list(map(json_key, sorted(self.searched_fields, key=lambda field: field.metadata["searched"])))

    def indexed_text(self, record: Json) -> str:
        if self.search_text:
            return self.search_text(record)
        texts: list[str] = []
        for key in self._searched_keys:
            if key in record:
                texts += [value] if isinstance(value := record[key], str) else value
        return "\n".join(texts)

    def text_of(self, record: object) -> str:
        """What a reader is shown of the record."""
        return str(getattr(record, "text", None) or getattr(record, self.text_key or "", ""))


def source_partition(source_id: str) -> str:
    """Each source of documents has its own, so that a search of chosen sources is exact."""
    return f"documents:{source_id}"


def memory_partition(status: str) -> str:
    return VERIFIED_PARTITION if status == "verified" else UNVERIFIED_PARTITION


NOTE = RecordKind(
    cls=Note,
    prefix="note-",
    text_key="message",
    owner_key="contextId",
    time_key="createdAt",
    ownership="dependent",
    is_dated=True,
    v1_path="notes.json",
    v1_lock="notes",
    listed_by="ctx note list",
)
KNOWLEDGE = RecordKind(
    cls=Knowledge,
    prefix="know-",
    text_key="statement",
    # Grouped by type, so that rules and pins are found without reading the rest.
    owner_key="kind",
    time_key="createdAt",
    is_dated=True,
    partition=lambda record: memory_partition(record["status"]),
    v1_path="knowledge.json",
    v1_lock="knowledge",
    is_shared=True,
    listed_by="ctx knowledge --all",
)
DEADEND = RecordKind(
    cls=Deadend,
    prefix="dead-",
    text_key="attempt",
    time_key="createdAt",
    is_dated=True,
    partition=KNOWLEDGE.partition,
    v1_path="deadends.json",
    v1_lock="deadends",
    is_shared=True,
    listed_by="ctx deadends --all",
)
# The TypeScript tool ignores the files of these two.
USE = RecordKind(
    cls=Use,
    prefix="evt-use-",
    owner_key="memoryId",
    time_key="createdAt",
    ownership="dependent",
    v1_path="uses.json",
)
FOCUS = RecordKind(cls=Focus, owner_key="contextId", ownership="dependent", v1_path="focus.json")
TURN = RecordKind(cls=Turn, prefix=TURN_PREFIX, stream="turns", text_key="text", time_key="at", is_dated=True)
HANDOFF = RecordKind(
    cls=Handoff,
    prefix="handoff-",
    text_key="title",
    owner_key="contextId",
    ownership="dependent",
    is_shared=True,
)
SKILL = RecordKind(
    cls=Skill,
    prefix="skill-",
    text_key="instructions",
    partition=lambda skill: SKILL_PARTITION if skill["status"] == "active" else None,
    is_shared=True,
    listed_by="ctx skills search",
)
PASSAGE = RecordKind(
    cls=Passage,
    prefix="pas-",
    text_key="text",
    owner_key="documentId",
    ownership="inseparable",
    partition=lambda passage: (
        source_partition(passage["sourceId"]) if passage["status"] == "active" else None
    ),
    # The innermost heading says most about the passage.
    search_text=lambda passage: "\n".join([*reversed(passage["headings"]), passage["text"]]),
    is_shared=True,
    listed_by="ctx kb show",
)
DOCUMENT = RecordKind(
    cls=Document,
    prefix="doc-",
    text_key="name",
    owner_key="sourceId",
    ownership="dependent",
    is_shared=True,
    listed_by="ctx kb documents",
)
SOURCE = RecordKind(
    cls=DocumentSource, prefix="src-", text_key="description", is_shared=True, listed_by="ctx kb sources"
)
SNAPSHOT = RecordKind(
    cls=Snapshot,
    prefix="snap-",
    owner_key="contextId",
    time_key="createdAt",
    ownership="inseparable",
    v1_path="contexts/{contextId}/snaps/{snapshotId}.json",
    v1_lock="checkpoint",
    listed_by="ctx activity",
)
CONTEXT = RecordKind(
    cls=Context,
    prefix="ctx-",
    text_key="title",
    v1_path="contexts/{id}/context.json",
    v1_lock="checkpoint",
    listed_by="ctx status",
)

# A kind stands before those whose ids its records hold, which is how `kind_of_json` tells them apart.
KINDS = {
    kind.name: kind
    for kind in (
        *(NOTE, KNOWLEDGE, DEADEND, USE, FOCUS, TURN),
        *(HANDOFF, SKILL, PASSAGE, DOCUMENT, SOURCE, SNAPSHOT, CONTEXT),
    )
}
# Those that have revisions and go through the merge rule: all but turns.
RECORD_CLASSES: dict[str, type[Record]] = {
    name: kind.cls for name, kind in KINDS.items() if kind.stream == "records"
}
SHARED_KINDS = tuple(name for name, kind in KINDS.items() if kind.is_shared)


def kind_of_json(record: Json) -> RecordKind | None:
    return next((kind for kind in KINDS.values() if kind.id_key in record), None)


def withheld(memory: M) -> M:
    """The Memory with nothing that anyone wrote in it, for a caller who may change it but not read it."""
    kind, content = KINDS[memory.KIND], to_json(memory)
    kept = {key: content[key] for key in (kind.id_key, *_SAFE_TO_SHOW) if key in content}
    return from_json(kept | {str(kind.text_key): WITHHELD}, type(memory))


def searched_texts(memory: Memory) -> dict[str, str]:
    """The text of each searched field that has any, by its key. The main text is first, and always there."""
    main, *others = KINDS[memory.KIND].searched_fields
    texts = {field.name: getattr(memory, field.name) for field in others}
    if isinstance(memory, Knowledge):
        # A decision's reasons are shown as part of its statement, so a match in them is reported there.
        texts["reasons"] = texts["alternatives"] = ()
    return {json_key(main): memory.text if isinstance(memory, Knowledge) else memory.attempt} | {
        camel_case(name): text if isinstance(text, str) else "\n".join(text)
        for name, text in texts.items()
        if text
    }


def strings_in(value: object, wanted: Collection[Content], content: Content = "text") -> Iterator[str]:
    """The strings of the wanted sorts at any depth of a record's JSON, in the order of its keys."""
    if isinstance(value, str):
        if value and content in wanted:
            yield value
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item, wanted, content)
    elif isinstance(value, dict):
        declared = _contents()
        for key, item in value.items():
            # A key that this release does not know may hold anything that the user wrote.
            inner = declared.get(key) or ("opaque" if _IDENTIFIER_KEY.fullmatch(key) else "reference")
            if inner != "opaque":
                yield from strings_in(item, wanted, inner)


@cache
def _contents() -> dict[str, Content]:
    """What each key holds. A key means the same in every class, so a record inside another needs no care."""
    contents: dict[str, Content] = {}
    classes = [kind.cls for kind in KINDS.values()]
    for cls in classes:
        for field in json_fields(cls):
            key, parts = json_key(field), (field.type, *get_args(field.type))
            default = "label" if Literal in map(get_origin, parts) else "text"
            content = "opaque" if _IDENTIFIER_KEY.fullmatch(key) else field.metadata.get("content", default)
            contents[key] = cast(Content, content)
            if content != "opaque":
                classes += (part for part in parts if isinstance(part, type) and attrs.has(part))
    return contents
