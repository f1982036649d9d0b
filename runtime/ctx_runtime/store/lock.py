"""The file lock that makes one process the store's only writer.

The operating system releases it when its holder dies, so there is no stale lock to detect. But it belongs to
a file, not to a path: if `.context/` is deleted or moved, another process can lock a new file at the same
path. The writer therefore checks `intact` before every commit.
"""

import os

from ctx_runtime.base.system import inherit_owner, make_private_folder, remove_file
from ctx_runtime.workspace.layout import Layout


class WriterLock:
    def __init__(self, layout: Layout) -> None:
        # It brings asyncio with it, and a fallback read, which takes no lock, should not pay for that.
        from filelock import FileLock

        self._layout = layout
        self._lock = FileLock(layout.lock, mode=0o600, thread_local=False)
        self._file: os.stat_result | None = None

    def acquire(self) -> bool:
        """Take the lock if it is free. Raises OSError if the store cannot be written."""
        # Whoever was waiting for the lock of a deleted project must not make its folders again.
        self._layout.require()
        make_private_folder(self._layout.run)
        try:
            self._lock.acquire(blocking=False)
        except TimeoutError:
            return False
        try:
            inherit_owner(self._layout.lock)
            self._file = os.stat(self._layout.lock)
            # Any lease was left by a dead service. From here on, lock and lease together mean a live one.
            remove_file(self._layout.lease)
        except BaseException:
            self.release()
            raise
        return True

    def release(self) -> None:
        self._file = None
        self._lock.release()

    @property
    def intact(self) -> bool:
        """False once the locked file is not the one on disk: someone else could then lock that."""
        try:
            return self._file is not None and os.path.samestat(self._file, os.stat(self._layout.lock))
        except OSError:
            return False

    def is_free(self) -> bool:
        free = self.acquire()
        if free:
            self.release()
        return free
