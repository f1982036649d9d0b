"""A connection from which hooks read while the index is rebuilt.

A rebuild deletes the index's file and fills a new one, which takes seconds in a large store. A connection
that was opened before goes on seeing the old file, whole. It is closed as soon as the job ends, since that
file may hold text that the job has erased.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from ctx_runtime.store.index.connections import open_reader
from ctx_runtime.store.index.failures import IndexFailure
from ctx_runtime.store.index.reader import LAST_CHANGE, Reader
from ctx_runtime.store.project import Project

T = TypeVar("T")


class StandbyReader:
    """The writer's thread opens it, and any thread may read."""

    def __init__(self) -> None:
        self._reader: Reader | None = None
        self._lock = threading.Lock()

    @contextmanager
    def opened(self, project: Project) -> Iterator[None]:
        with suppress(IndexFailure):
            self._reader = open_reader(project)
            # SQLite opens the files at the first statement.
            self._reader.meta(LAST_CHANGE)
        try:
            yield
        finally:
            with self._lock:
                reader, self._reader = self._reader, None
            if reader:
                reader.close()

    def read(self, read: Callable[[Reader], T]) -> list[T]:
        """The result, or an empty list if no job is running or the old index cannot be read."""
        with self._lock, suppress(IndexFailure):
            return [read(self._reader)] if self._reader else []
        return []
