"""A sync that the user runs goes before the service's, so that its counts and its progress bar are whole.

Nothing rests on this: two syncs of one store at once only repeat each other's work.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from ctx_runtime.workspace.layout import Layout

_TIMEOUT_SECONDS = 30


@contextmanager
def hold_sync_lock(layout: Layout) -> Iterator[None]:
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(_lock(layout).acquire(timeout=1))
        yield


def wait_for_manual_sync(layout: Layout) -> None:
    """It blocks, though not for ever: the command may have been suspended."""
    if os.path.exists((lock := _lock(layout)).lock_file):
        with suppress(OSError), lock.acquire(timeout=_TIMEOUT_SECONDS):
            pass


def _lock(layout: Layout) -> FileLock:
    return FileLock(os.path.join(layout.run, "team-sync.lock"), mode=0o600)
