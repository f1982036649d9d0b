"""An event is the only thing that changes a store. Each concerns one record, so it can be erased."""

from typing import Literal

from attrs import frozen

from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.model.record import Record

StreamName = Literal["records", "activity", "turns"]
# In the order in which a batch is appended to them. A request counts as applied once its last line is.
STREAMS: tuple[StreamName, ...] = ("activity", "turns", "records")


# The body of a tombstone lists the lines that were erased, as {"erased": [sequence numbers]}.
TOMBSTONE = "record.forgotten"
# Stands first in a stream, for the lines that were retired. It has the number of the last of them, and
# that line's hash as its `prev`, so the next line follows it as it followed that one.
ANCHOR = "journal.anchor"


@frozen
class Event:
    stream: StreamName
    type: str
    record_id: str
    body: Json


def stored(verb: str, record: Record, **provenance: object) -> Event:
    """`<kind>.<verb>`, holding the whole record, with its new revision."""
    return Event("records", f"{record.KIND}.{verb}", record.key, {"record": to_json(record), **provenance})


def observed(type: str, subject: str, body: object) -> Event:
    """Something that happened, for the activity stream. `subject` is what it is looked up by."""
    return Event("activity", type, subject, to_json(body))
