"""The earlier revisions of a record. The index holds only the latest, so these are read from the journal."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from ctx_runtime.model.context import Context
from ctx_runtime.model.convert import from_json
from ctx_runtime.model.record import Record
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.journal.stream import Stream

R = TypeVar("R", bound=Record)


class Revision(NamedTuple, Generic[R]):
    record: R
    at: str
    # The verb of the event that wrote it, such as `edited`.
    action: str


def revisions_of(store: Reader, record: R) -> Iterator[Revision[R]]:
    """Newest first. The caller must have checked that the record may be seen."""
    stream = Stream(store.project.layout.journal, "records")
    for place, _ in reversed(store.lines_of(record.key)):
        line = stream.line_at(*place)
        kind, _, action = line.type.partition(".")
        if line.body and kind == record.KIND:
            # A Context is stored without its project's path.
            body = line.body["record"] | ({"projectRoot": store.root} if isinstance(record, Context) else {})
            yield Revision(from_json(body, type(record)), line.at, action)
