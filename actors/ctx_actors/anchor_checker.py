"""The actor that judges anchors when their files change, so that a hook finds the verdict in the cache.

It polls the stats of the anchored files, and looks only at the Memories of those that changed. Nothing
depends on it for being right: any read but a hook's works out what is missing by itself.
"""

import time
from collections.abc import Callable
from functools import partial

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_runtime.memory.anchor_watch import AnchorWatch
from ctx_runtime.store.index.reader import Reader

POLL_SECONDS = 1.0
# The pause grows with the cost of a poll, so that an idle service uses about a thousandth of a core.
_PAUSE_PER_SECOND_SPENT = 1000
_LONGEST_PAUSE_SECONDS = 30
# While requests come, somebody is at work, and a hook may be next.
_BUSY_PAUSE_PER_SECOND_SPENT = 50


async def check_anchors(
    worktrees: Latest[frozenset[str]],
    dispatcher: Dispatcher,
    last_use: Callable[[], float],
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Errors go to the supervisor."""
    task_status.started()
    watches: dict[str, AnchorWatch] = {}
    while True:
        watches = {worktree: watches.get(worktree) or AnchorWatch(worktree) for worktree in worktrees.value}
        spent = 0.0
        for watch in watches.values():
            spent += await dispatcher.read(partial(_timed_poll, watch))
            # A batch at a time, so that the service can stop, and no read of the index stays open for long.
            while watch.has_work:
                await dispatcher.read(watch.judge_some)
        polled_at, used_at = trio.current_time(), last_use()
        while True:
            await trio.sleep(POLL_SECONDS)
            if trio.current_time() - polled_at >= _pause(spent, last_use() != used_at):
                break


def _pause(spent: float, was_used: bool) -> float:
    factor = _BUSY_PAUSE_PER_SECOND_SPENT if was_used else _PAUSE_PER_SECOND_SPENT
    return min(spent * factor, _LONGEST_PAUSE_SECONDS)


def _timed_poll(watch: AnchorWatch, store: Reader) -> float:
    began = time.thread_time()
    watch.poll(store)
    return time.thread_time() - began
