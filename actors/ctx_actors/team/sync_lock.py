"""A file lock by which the service's sync pauses while the user runs `ctx team sync`.

It only keeps the command's counts and progress bar complete. Correctness does not depend on it: two syncs of
one store at once merely repeat each other's work.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from ctx_runtime.base.system import inherit_owner
from ctx_runtime.workspace.layout import Layout

_TIMEOUT_SECONDS = 30


@contextmanager
def hold_sync_lock(layout: Layout) -> Iterator[None]:
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(_lock(layout).acquire(timeout=1))
            inherit_owner(_lock(layout).lock_file)
        yield


def wait_for_manual_sync(layout: Layout) -> None:
    """Block while a command holds the lock, but with a timeout, since the command may be suspended."""
    if os.path.exists((lock := _lock(layout)).lock_file):
        with suppress(OSError), lock.acquire(timeout=_TIMEOUT_SECONDS):
            pass


def _lock(layout: Layout) -> FileLock:
    return FileLock(os.path.join(layout.run, "team-sync.lock"), mode=0o600)
