"""Find a record of any kind by its id, as far as the caller may see it."""

from typing import Any, NamedTuple

from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.approval import by_a_person
from ctx_runtime.model.context import Context, Snapshot
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.kinds import KINDS, RECORD_CLASSES
from ctx_runtime.model.library import Document, Imported
from ctx_runtime.model.memory import MEMORY_CLASSES
from ctx_runtime.sessions.digest import find_digest
from ctx_runtime.sessions.digest_text import in_full
from ctx_runtime.store.index.turns import Turns

_OTHER_KINDS = RECORD_CLASSES.keys() - MEMORY_CLASSES.keys()


class FoundRecord(NamedTuple):
    record: Any
    text: str
    # Keys that its JSON is shown with, and does not store.
    derived: Json | None = None


def look_up(memories: Memories, record_id: str) -> FoundRecord | None:
    store = memories.store
    if memory := memories.get(record_id):
        return FoundRecord(memory, memory.text)
    if (record := store.unfiltered(record_id, _OTHER_KINDS)) is None:
        if digest := find_digest(store, record_id):
            return FoundRecord(digest, in_full(digest))
        return FoundRecord(turn, turn.searched) if (turn := Turns(store).by_any_id(record_id)) else None
    # What a team gave is for a person's eyes until it is accepted.
    visible = ("active", "candidate") if by_a_person(memories.caller) else ("active",)
    if isinstance(record, Imported) and record.status not in visible:
        return None
    text = KINDS[record.KIND].text_of(record)
    if isinstance(record, Context | Snapshot):
        state = store.state(record.current_snapshot_id if isinstance(record, Context) else record.key)
        return FoundRecord(
            record, "\n".join(filter(None, (text, state.progress_summary))), {"state": to_json(state)}
        )
    if isinstance(record, Document):
        passages = (look_up(memories, place.passage_id) for place in record.placements)
        text = "\n\n".join([text, *(passage.text for passage in passages if passage)])
    return FoundRecord(record, text)
