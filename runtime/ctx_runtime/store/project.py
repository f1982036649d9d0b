"""What all readers of one store share apart from its records: paths, settings and in-memory caches."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, Literal, TypeVar

from ctx_runtime.model.events import Event
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.vector_search import VectorSearch
from ctx_runtime.workspace.layout import Layout

T = TypeVar("T")
Mode = Literal["v2", "v1-fallback"]


class Recent(Generic[T]):
    """A thread-safe cache of the values that were most recently put."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)


class Project:
    def __init__(self, layout: Layout, mode: Mode = "v2") -> None:
        self.layout = layout
        self.mode = mode
        self.config = SettingsFiles(layout)
        self.manifests = Recent[object](32)
        # Set by the service's embedder, while it has the vectors loaded.
        self.meaning: VectorSearch | None = None
        # Traces of the service's reads that still wait for the writer, oldest first.
        self.unwritten: list[Event] = []
        # Why the v1 files were read, when they were.
        self.fallback_reason: str | None = None
        # What the fallback could not read. The writer quarantines such things instead.
        self.faults: list[str] = []
