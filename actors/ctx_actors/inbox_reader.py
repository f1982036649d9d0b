"""Taking the writes that clients left in the inbox because they could not connect."""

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
            # A letter that the store cannot take must not keep an idle service up for ever.
            if await drain(layout, dispatcher):
                on_use()
            else:
                await trio.sleep(_REFUSED_RETRY_SECONDS)
        await trio.sleep(POLL_SECONDS)


async def drain(layout: Layout, dispatcher: Dispatcher) -> bool:
    """False if something had to stay, because the store cannot be written now."""
    while letters := await trio.to_thread.run_sync(inbox.collect, layout):
        orders = [await dispatcher.submit(letter.request) for letter in letters]
        taken = [
            await trio.to_thread.run_sync(inbox.answer, letter, await order.answer())
            for letter, order in zip(letters, orders, strict=True)
        ]
        if not all(taken):
            return False
    return True
