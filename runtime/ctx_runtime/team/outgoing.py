"""Work out what to send to a team. A folder, a database and `ctx team status` all use this one list.

There is no outbox that could be lost or fall out of step. The list is derived: the records that the journal
has touched, whose revision differs from the one that the team is known to hold. `SyncProgress.settled` says
how much of the journal needs nothing more, so that a sync does not scan it all.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from ctx_runtime.model.library import Document, Imported, Passage
from ctx_runtime.store.index.reader import Reader, position
from ctx_runtime.store.index.team_copies import TeamCopy, copy_of, unsynced
from ctx_runtime.store.index.writer import Index
from ctx_runtime.team import sync_state
from ctx_runtime.team.connection import Team
from ctx_runtime.team.policy import WITHDRAWING, Reason, Shared, find_shared, why_withheld

Action = Literal["send", "withdraw", "forget"]

_CLOSED: dict[str, Reason] = {"unreadable": "unreadable", "closed": "withdrawn"}


class OutgoingChange(NamedTuple):
    # The journal line that made the change.
    seq: int
    id: str
    # None if nothing is to be done.
    action: Action | None
    record: Shared | None = None
    withheld: Reason | None = None
    # The team's revision, if it has one.
    base: str | None = None


def differences(store: Reader, team: Team | None, after: int = 0) -> Iterator[OutgoingChange]:
    """Each record changed after line `after` that the team lacks, with its action or why it stays."""
    known, listed = sync_state.progress(store, team) is not None, set[str]()
    # A document's passages follow each other in the journal.
    document_of = lru_cache(maxsize=1)(partial(store.find, Document))

    def judged(seq: int, record: Shared, copy: TeamCopy | None) -> OutgoingChange:
        listed.add(record.key)
        document = document_of(record.document_id) if isinstance(record, Passage) else None
        reason = why_withheld(store, team, record, has_copy=copy is not None, document=document)
        if copy and copy.state in _CLOSED:
            reason = reason or _CLOSED[copy.state]
        taken_back = reason in WITHDRAWING and copy is not None and copy.state == "live"
        action: Action | None = "withdraw" if taken_back else None if reason else "send"
        return OutgoingChange(seq, record.key, action, record, reason, copy and copy.revision)

    for seq, record_id, exists, their_copy in unsynced(store, after, known=known):
        if record_id in listed:
            continue
        if not exists:
            listed.add(record_id)
            yield OutgoingChange(seq, record_id, "forget")
        elif record := find_shared(store, record_id):
            # Each teammate derives these from their own clone.
            if isinstance(record, Imported) and record.is_derived:
                continue
            if isinstance(record, Document):
                # Adding or removing a secret changes the document alone, yet decides for its passages.
                is_guarded = record.holds_secret or record.holds_private
                for passage in store.records(Passage, status="active", owner=record.key):
                    copy = copy_of(store, passage.key) if known else None
                    is_synced = copy and copy.synced == passage.revision
                    if passage.key not in listed and (is_guarded or not is_synced):
                        yield judged(seq, passage, copy)
            yield judged(seq, record, their_copy)


def pending(index: Index, team: Team) -> Iterator[OutgoingChange]:
    """The changes to carry out. It advances `settled` as it goes, so call it in a transaction."""
    settled = False
    for change in differences(index, team, sync_state.begin(index, team).settled):
        if change.action:
            if not settled:
                sync_state.advance(index, team, settled=change.seq - 1)
                settled = True
            yield change
    if not settled:
        sync_state.advance(index, team, settled=position(index, "records").seq)
