"""What there is to send: the records that the journal has touched, and that the team lacks as they are.

A folder, a database and a dry run all go by this one list.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ctx_runtime.model.library import Document, Passage
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.writer import Index, position
from ctx_runtime.team import sync_state
from ctx_runtime.team.connection import Team
from ctx_runtime.team.policy import SHARED_CLASSES, SHARED_KINDS, WITHDRAWING, Reason, Shared, why_withheld
from ctx_runtime.team.sync_state import Copy

Action = Literal["send", "withdraw", "forget"]

_CLOSED: dict[str, Reason] = {"unreadable": "unreadable", "closed": "withdrawn"}
_TOUCHED = f"""
SELECT lines.seq, lines.record, records.kind, copies.state, copies.revision, copies.level FROM lines
LEFT JOIN records ON records.id = lines.record
LEFT JOIN team_copies AS copies ON :known AND copies.id = lines.record
WHERE lines.stream = 'records' AND lines.seq > :after AND (
    +records.kind IN {SHARED_KINDS} AND records.revision IS NOT copies.level
    OR records.id IS NULL AND copies.state != 'forgotten' AND lines.record IN tombstones
) ORDER BY lines.seq"""


class OutgoingChange(NamedTuple):
    # Of the journal line that calls for it.
    seq: int
    id: str
    # None if nothing is to be done.
    action: Action | None
    record: Shared | None = None
    withheld: Reason | None = None
    # The team's revision, if it has one.
    base: str | None = None


def differences(store: Reader, team: Team | None, after: int = 0) -> Iterator[OutgoingChange]:
    """Each record that the team lacks, and what is done about it. It reads only the lines past `after`."""
    known, listed = sync_state.progress(store, team) is not None, set[str]()

    def judged(seq: int, record: Shared, copy: Copy | None) -> OutgoingChange:
        listed.add(record.key)
        reason = why_withheld(store, team, record, has_copy=copy is not None)
        if copy and copy.state in _CLOSED:
            reason = reason or _CLOSED[copy.state]
        taken_back = reason in WITHDRAWING and copy is not None and copy.state == "live"
        action: Action | None = "withdraw" if taken_back else None if reason else "send"
        return OutgoingChange(seq, record.key, action, record, reason, copy and copy.revision)

    for seq, record_id, kind, *columns in store.db.execute(_TOUCHED, {"known": known, "after": after}):
        if record_id in listed:
            continue
        if kind is None:
            listed.add(record_id)
            yield OutgoingChange(seq, record_id, "forget")
        elif record := store.find(SHARED_CLASSES[kind], record_id):
            if isinstance(record, Document):
                # Its passages are not written again when what holds them back is put in or taken out.
                for passage in store.records(Passage, status="active", owner=record.key):
                    copy = sync_state.copy_of(store, passage.key) if known else None
                    is_level = copy and copy.level == passage.revision
                    if passage.key not in listed and (
                        not is_level or record.holds_secret or record.holds_private
                    ):
                        yield judged(seq, passage, copy)
            yield judged(seq, record, Copy(*columns) if columns[0] else None)


def pending(index: Index, team: Team) -> Iterator[OutgoingChange]:
    """What is to be done. It notes how much of the journal calls for nothing, so needs an open batch."""
    settled = False
    for change in differences(index, team, sync_state.begin(index, team).settled):
        if change.action:
            if not settled:
                sync_state.advance(index, team, settled=change.seq - 1)
                settled = True
            yield change
    if not settled:
        sync_state.advance(index, team, settled=position(index, "records").seq)
