"""A hook's way when the service does not answer.

Any other read would go to the v1 files, which hold no traces, and the conversation would be told the same
things again. So if nobody holds the store, the hook holds it for this one request.
"""

import gc
import os
import time
from typing import Any

from ctx_cli.hosts.hooks.time_limit import hook_seconds
from ctx_ipc.connection import Unreachable, Unresponsive
from ctx_ipc.envelope import envelope_of
from ctx_ipc.in_process import run_in_process
from ctx_ipc.launcher import wake, why_not_wake
from ctx_ipc.lease import read_lease
from ctx_ipc.routes import without_service
from ctx_ipc.transport import Transport
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.convert import Json
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.workspace.layout import Layout

# For a service that is starting, or another hook, to answer or let go.
_HOLDER_SHARE = 1 / 4
_POLL_SECONDS = 0.01


def answer_without_service(client: Transport, message: Json, failure: Unreachable) -> Any:
    gc.disable()
    layout = client.layout
    # Building an index can take longer than a hook has.
    if not (layout.migrated and os.path.exists(layout.index)):
        return without_service(client, message, failure)
    lock, deadline = WriterLock(layout), time.monotonic() + _HOLDER_SHARE * hook_seconds()
    while time.monotonic() < deadline and not isinstance(failure, Unresponsive):
        try:
            read_identity(layout)
            if lock.acquire():
                return run_in_process(layout, lock, envelope_of(message).request())
            time.sleep(_POLL_SECONDS)
            return client.send(message)
        except Unreachable as again:
            failure = again
        except (CtxError, OSError):
            # A store that is damaged or read-only may still be read.
            break
    return without_service(client, message, failure)


def wake_if_allowed(layout: Layout) -> None:
    if layout.migrated and not why_not_wake(layout) and read_lease(layout) is None:
        read_identity(layout)
        wake(layout)
