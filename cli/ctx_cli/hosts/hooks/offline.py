"""Answer a hook when the service does not.

Other reads fall back to the v1 files, but those do not record what a conversation was already given, so
it would get the same Memory at every prompt. If the writer's lock is free, the hook therefore takes it
for this one request. The v1 files are the last resort.
"""

import gc
import os
import time
from typing import Any

from ctx_cli.hosts.hooks import watchlist
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.envelope import envelope_of
from ctx_ipc.in_process import run_in_process
from ctx_ipc.launcher import wake, why_not_wake
from ctx_ipc.lease import foreign_lease, read_lease
from ctx_ipc.routes import without_service
from ctx_ipc.transport import Transport
from ctx_runtime.base.errors import CtxError
from ctx_runtime.compiler.watchlist import watched_words
from ctx_runtime.model.convert import Json
from ctx_runtime.store.home import user_layout
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.store.v1.fallback import read_without_service
from ctx_runtime.workspace.layout import Layout

# The share of the time limit in which a starting service may answer, or another hook release the lock.
_LOCK_WAIT_SHARE = 1 / 4
_POLL_SECONDS = 0.01


def answer_without_service(client: Transport, message: Json, failure: Unreachable, seconds: float) -> Any:
    """Answer the request in this process. `seconds` is the hook's whole time limit."""
    gc.disable()
    if result := _from_the_index(client, message, failure, seconds):
        return result
    result = without_service(client, message, failure)
    return result | {"lacksTurns": True} if os.path.isdir(client.layout.path("journal/turns")) else result


def _from_the_index(client: Transport, message: Json, failure: Unreachable, seconds: float) -> Any:
    """None if the index is out of reach."""
    layout = client.layout
    # Building an index can take longer than a hook has.
    if not (layout.migrated and os.path.exists(layout.index)):
        return None
    lock, deadline = WriterLock(layout), time.monotonic() + _LOCK_WAIT_SHARE * seconds
    while time.monotonic() < deadline and not isinstance(failure, Unresponsive):
        try:
            read_identity(layout)
            if lock.acquire():
                return run_in_process(layout, lock, envelope_of(message).request())
            if foreign_lease(layout):
                break
            time.sleep(_POLL_SECONDS)
            return client.send(message)
        except Unreachable as again:
            failure = again
        except (CtxError, OSError):
            # A store that is damaged or read-only may still be read.
            break
    return None


def wake_if_allowed(layout: Layout) -> None:
    if layout.migrated and not why_not_wake(layout) and read_lease(layout) is None:
        read_identity(layout)
        wake(layout)


def renew_watchlist(layout: Layout) -> None:
    """Only where no service will come to answer the next call, and the list can be written."""
    if layout.migrated and why_not_wake(layout) and os.access(layout.cache, os.W_OK):
        sources = watchlist.source_files(layout, user_layout())
        before = watchlist.stamps(sources)
        watchlist.save(
            layout, sources, before, read_without_service(layout, "no service runs", watched_words)
        )
