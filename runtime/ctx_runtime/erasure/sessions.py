"""Erasing a conversation from the journal and the index."""

from collections import defaultdict

from attrs import evolve

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.model.activity import PROMPT_SEEN
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.events import TOMBSTONE, Event
from ctx_runtime.store import recovery
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.store import Store
from ctx_runtime.tasks.current import conversation_focus


def erase_session(store: Store, caller: Caller, name: str) -> tuple[str, int]:
    """The session's id and how many turns it had. Running it again finishes one that was interrupted."""
    index, turns = store.index, Turns(store.index)
    session = name if index.noted(f"erasing:{name}") else turns.named(caller, name)
    # Tombstones take the session out of the index, and a second try must still know what to erase.
    unfinished = f"erasing:{session}"
    turn_ids = sorted({*turns.ids(session), *(index.noted(unfinished) or ())})
    index.note(unfinished, turn_ids)
    store.erase("turns", turn_ids)
    _erase_intents(store, str(conversation_focus(evolve(caller, session=session))))
    if not store.index.wipe_deleted():
        raise Unavailable(f"the index is being read and still holds some of {session}; run this again")
    store.index.note(unfinished, None)
    return session, len(turn_ids)


def _erase_intents(store: Store, conversation: str) -> None:
    """The few words of each prompt that the activity stream keeps, filed under the worktree."""
    stream, offsets, erased = store.streams["activity"], defaultdict(set), []
    for line in (line for batch in stream.batches() for line in batch):
        if line.type == PROMPT_SEEN and line.body and line.body.get("conversation") == conversation:
            offsets[line.segment].add(line.offset)
            erased.append(line.seq)
    if erased:
        with store.batch() as batch:
            batch.add([Event("activity", TOMBSTONE, conversation, {"erased": erased})])
        for segment, in_segment in offsets.items():
            stream.erase(segment, in_segment)
        recovery.note_stamps(store.index, stream)
