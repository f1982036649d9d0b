"""The journal, as a user checks it."""

from attrs import frozen

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.events import STREAMS
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.journal import Stream
from ctx_runtime.store.lines import event_id
from ctx_runtime.store.reader import Reader


@frozen
class Cursor:
    event_id: str | None
    hash: str | None


@frozen
class RecordCounts:
    contexts: int
    notes: int
    knowledge: int
    deadends: int


@frozen
class JournalVerified:
    verified: bool
    event_count: int
    cursor: Cursor
    counts: RecordCounts
    streams: dict[str, int]


@operation("journal.verify", "read")
def verify(store: Reader, caller: Caller, request: NoArguments) -> JournalVerified:
    """Check every line of the journal against its hash. A broken chain is an error that names the line."""
    ends = {name: Stream(store.project.layout, name).verify() for name in STREAMS}
    last = ends["records"]
    return JournalVerified(
        verified=True,
        event_count=last.seq,
        cursor=Cursor(event_id("records", last.seq), last.hash) if last.seq else Cursor(None, None),
        counts=RecordCounts(*(store.count(kind) for kind in ("context", "note", "knowledge", "deadend"))),
        streams={name: end.seq for name, end in ends.items()},
    )
