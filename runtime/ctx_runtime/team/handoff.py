"""Pack a task into one Handoff record for a team, and unpack one that arrives.

A Handoff is a copy made when the user shares the task. Later checkpoints stay local until it is shared again.
"""

from attrs import evolve

from ctx_runtime.library.catalogue import id_for, next_revision
from ctx_runtime.model.context import Context, Note, Snapshot
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.model.kinds import HANDOFF
from ctx_runtime.model.library import Handoff
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index
from ctx_runtime.store.merge import TEAM, merge


def packed(store: Reader, context: Context, now: str) -> Handoff:
    """The task as a sealed Handoff: the stored one, if the task has not changed since it was last shared."""
    portable = context.revised(worktree_id=None)
    draft = Handoff(
        handoff_id=id_for(store, HANDOFF.prefix, context.id),
        context_id=context.id,
        title=context.title,
        context=to_json(evolve(portable, project_root="")),
        snapshots=tuple(map(to_json, reversed(list(store.chain(context.current_snapshot_id))))),
        notes=tuple(map(to_json, store.records(Note, status="open", owner=context.id))),
        updated_at=now,
    )
    return next_revision(store, draft) or store.require(Handoff, draft.key)


def parts(handoff: Handoff) -> list[Snapshot | Context | Note]:
    """The Handoff's records, in the order of merging. Raises ValueError if one belongs to another task."""
    context = from_json(handoff.context, Context)
    snapshots = [from_json(snapshot, Snapshot) for snapshot in handoff.snapshots]
    notes = [from_json(note, Note) for note in handoff.notes]
    owners = {context.id, *(s.context_id for s in snapshots), *(note.context_id for note in notes)}
    if owners != {handoff.context_id}:
        raise ValueError("it holds parts of another task")
    return [*(s.sealed() for s in snapshots), context.sealed(), *(note.sealed() for note in notes)]


def forgettable_parts(handoff: Handoff) -> list[str]:
    """The ids whose tombstones the team must hear of."""
    return [handoff.context_id, *(str(note.get("noteId")) for note in handoff.notes)]


def unpack(index: Index, handoff: Handoff) -> list[Event]:
    """The events that merge all its parts. Raises ValueError if one cannot be merged.

    A new task is a draft, so that it takes nobody's place before `ctx context use`.
    """
    events: list[Event] = []
    # Each part is judged against the store as the parts before it leave it.
    with index.trial() as apply:
        for part in parts(handoff):
            if isinstance(part, Context):
                ours = index.find(Context, part.id)
                part = part.revised(
                    status=ours.status if ours else "draft", worktree_id=ours.worktree_id if ours else None
                )
            for event in merge(index, part, TEAM):
                apply(event)
                events.append(event)
    return events
