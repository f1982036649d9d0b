"""Reading the files of a folder that have changed since they were last seen."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import evolve

from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError
from ctx_runtime.memory.save import holds_a_secret
from ctx_runtime.mirror import memory_file
from ctx_runtime.model.identity import content_hash
from ctx_runtime.model.kinds import KNOWLEDGE
from ctx_runtime.model.memory import Memory
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.tracked_files import TrackedFile
from ctx_runtime.text.encoding import read_saved


class ChangedFiles:
    """It keeps `seen` up to date as its rows are read. A file with a fault counts as changed each time."""

    def __init__(self, folder: str, present: dict[str, str], seen: dict[str, TrackedFile]) -> None:
        self._folder, self._present, self._seen = folder, present, seen
        for row in list(seen.values()):
            if row.name not in present:
                row.stamp = row.fault = None
                if row.id is None:
                    del seen[row.name]
        rows = [seen.setdefault(name, TrackedFile(name)) for name in present]
        self.rows = [row for row in rows if row.stamp != present[row.name] or row.fault]
        # The row of each record's file, by the record's id.
        self.holders = {row.id: row for row in seen.values() if row.id}

    def path_of(self, row: TrackedFile) -> str:
        return os.path.join(self._folder, row.name)

    @contextmanager
    def reading(self, row: TrackedFile, limit: int) -> Iterator[Callable[[], str]]:
        """Gives the way to the file's text. What goes wrong in the block becomes the row's fault."""

        def read() -> str:
            if os.path.getsize(path := self.path_of(row)) > limit:
                raise ValueError("it is too large for one record; `ctx kb import` takes documents")
            return read_saved(path)

        row.stamp, row.fault = self._present[row.name], None
        try:
            yield read
        except (ValueError, CtxError) as fault:
            row.fault = str(fault)
        except OSError as error:
            row.fault = f"it cannot be read: {error.strerror}"

    def claim(self, row: TrackedFile, record_id: str) -> None:
        """The file is now this record's, also if it is another file renamed."""
        if (renamed := self.holders.get(record_id)) and renamed is not row and renamed.id == record_id:
            row.revision = renamed.revision
            self._seen.pop(renamed.name, None)
        elif row.id != record_id:
            row.revision = None
        row.id, self.holders[record_id] = record_id, row


def first_id(name: str, text: str) -> str:
    """Of a file that gives none."""
    return f"{KNOWLEDGE.prefix}md-{content_hash([name, text])[:16]}"


def read_memory(index: Reader, text: str, row: TrackedFile, holders: dict[str, TrackedFile]) -> Memory:
    """The sealed record that a file holds. Raises ValueError."""
    claimed = memory_file.claimed_id(text)
    own_id = first_id(row.name, text)
    if not claimed and (taken_in_before := index.unfiltered_memory(own_id)):
        return taken_in_before
    memory_id = claimed or (row.base == "" and row.id) or own_id
    if index.is_forgotten(memory_id):
        raise ValueError("its Memory was forgotten; delete the file")
    held, now = index.unfiltered_memory(memory_id), clock.now()
    defaults = {"id": memory_id, "createdAt": now, "updatedAt": now}
    if held:
        defaults |= {"createdAt": held.created_at, "updatedAt": held.updated_at}
    written = memory_file.parse(text, defaults if claimed else defaults | {"source": "import"}, held)
    other = holders.get(written.key)
    if other and other is not row and other.id == written.key and other.stamp:
        raise ValueError(f"{other.name} has the same id; delete its id and revision to make a new Memory")
    incoming = written.sealed()
    if incoming is written:
        row.base = None
        return incoming
    base = written.revision or ""
    if held and (row.id, row.base, row.revision) == (held.key, base, held.revision):
        written = evolve(
            written,
            revision=held.revision,
            parent_revision=held.parent_revision,
            earlier_revisions=held.earlier_revisions,
        )
    if written.may_go("team") and holds_a_secret(written):
        written = evolve(written, sensitivity="private")
    row.base = base
    return written.sealed()
