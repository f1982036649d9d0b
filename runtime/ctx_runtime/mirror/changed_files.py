"""Find and read the files that changed since the last sync, in the mirror or in a team's folder.

The index has a `TrackedFile` row for each file, with the stamp that it had when last read or written. The
rows are only a cache: without them every file is read again.
"""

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
from ctx_runtime.text.encoding import decode

# How the fault of a file begins that was imported all the same. Like any fault, it keeps the file from being
# rewritten.
_GUESSED = "it was imported, but "


class ChangedFiles:
    """A folder's changed files, and those with a fault. It updates `tracked` in place."""

    def __init__(self, folder: str, present: dict[str, str], tracked: dict[str, TrackedFile]) -> None:
        self._folder, self._present, self._tracked = folder, present, tracked
        for row in list(tracked.values()):
            if row.name not in present:
                row.stamp = row.fault = None
                if row.id is None:
                    del tracked[row.name]
        rows = [tracked.setdefault(name, TrackedFile(name)) for name in present]
        self.rows = [row for row in rows if row.stamp != present[row.name] or _is_worth_a_retry(row)]
        self._doubts: dict[str, str | None] = {}
        # The row of each record's file, by the record's id.
        self.holders = {row.id: row for row in tracked.values() if row.id}

    def path_of(self, row: TrackedFile) -> str:
        return os.path.join(self._folder, row.name)

    @contextmanager
    def reading(self, row: TrackedFile, limit: int) -> Iterator[Callable[[], str]]:
        """Yield a function that reads the file. An error in the block is caught, as `row.fault`."""

        def read() -> str:
            if os.path.getsize(path := self.path_of(row)) > limit:
                raise ValueError("it is too large for one record; `ctx kb import` takes documents")
            with open(path, "rb") as file:
                text, _, self._doubts[row.name] = decode(file.read())
            return text

        row.stamp, row.fault = self._present[row.name], None
        try:
            yield read
        except (ValueError, CtxError) as fault:
            row.fault = str(fault)
        except OSError as error:
            row.fault = f"it cannot be read: {error.strerror}"

    def claim(self, row: TrackedFile, record_id: str) -> None:
        """Record that the file holds this record. If it was renamed, it takes over the old name's row."""
        if (renamed := self.holders.get(record_id)) and renamed is not row and renamed.id == record_id:
            row.revision = renamed.revision
            self._tracked.pop(renamed.name, None)
        elif row.id != record_id:
            row.revision = None
        row.id, self.holders[record_id] = record_id, row

    def leave_if_guessed(self, row: TrackedFile, revision: str | None) -> None:
        """Call this once a file is imported, as `revision`."""
        if doubt := self._doubts.get(row.name):
            row.fault, row.revision = _GUESSED + doubt, revision


def _is_worth_a_retry(row: TrackedFile) -> bool:
    return row.fault is not None and not row.fault.startswith(_GUESSED)


def first_id(name: str, text: str) -> str:
    """Derive an id for a new file that has none."""
    return f"{KNOWLEDGE.prefix}md-{content_hash([name, text])[:16]}"


def read_memory(index: Reader, text: str, row: TrackedFile, holders: dict[str, TrackedFile]) -> Memory:
    """Parse a file into a sealed record. Raises ValueError.

    If the content does not match the revision in its front matter, it was edited by hand, and becomes a child
    of that revision. An editor that stays open saves the same old revision again, so `row.base` remembers it.
    The second save then follows the first, instead of conflicting with it.
    """
    claimed = memory_file.claimed_id(text)
    own_id = first_id(row.name, text)
    if not claimed and (imported := index.unfiltered_memory(own_id)):
        return imported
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
