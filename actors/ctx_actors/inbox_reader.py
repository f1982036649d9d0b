"""The actor that applies the writes of clients that cannot connect, as in a sandbox with no network.

Such a client leaves its request as a file in the inbox of its worktree. The file stays until its write is
answered, so a crash loses none.
"""

from collections.abc import Callable
from itertools import count

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_ipc import inbox
from ctx_runtime.workspace.layout import Layout

POLL_SECONDS = 0.5
_POLLS_PER_WORKTREE_SCAN = 2
_REFUSED_RETRY_SECONDS = 2


async def read_inbox(
    layout: Layout, dispatcher: Dispatcher, on_use: Callable[[], None], *, task_status: trio.TaskStatus[None]
) -> None:
    """Started means that what was waiting has been applied. Errors go to the supervisor."""
    await drain(layout, dispatcher)
    task_status.started()
    folders: list[str] = []
    for poll in count():
        if poll % _POLLS_PER_WORKTREE_SCAN == 0:
            folders = inbox.folders(layout)
        if inbox.has_files(folders):
            # A write that the store cannot accept must not keep an idle service up for ever.
            if await drain(layout, dispatcher):
                on_use()
            else:
                await trio.sleep(_REFUSED_RETRY_SECONDS)
        await trio.sleep(POLL_SECONDS)


async def drain(layout: Layout, dispatcher: Dispatcher) -> bool:
    """Apply all that waits. False if some of it had to stay, because the store cannot be written now."""
    while messages := await trio.to_thread.run_sync(inbox.collect, layout):
        writes = [await dispatcher.submit(message.request) for message in messages]
        applied = [
            await trio.to_thread.run_sync(inbox.answer, message, await write.answer())
            for message, write in zip(messages, writes, strict=True)
        ]
        if not all(applied):
            return False
    return True
