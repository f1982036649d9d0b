"""The file observer: one watching thread for each worktree in use, and none while it is switched off."""

import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Literal

import trio
from attrs import frozen

from ctx_actors.file_activity.worktree_watch import WorktreeWatch
from ctx_actors.mailbox import Latest, Mailbox
from ctx_runtime.model.activity import FilesChanged, Observation

_CHANGES_PER_MESSAGE = 1000


@frozen
class WatchReport:
    mode: Literal["off", "native", "polling"] = "off"
    worktrees: frozenset[str] = frozenset()
    """Those in which any edit from now on will be seen."""
    folders: int = 0
    reason: str | None = None
    """Why the mode is `polling`."""


async def observe_files(
    worktrees: Latest[frozenset[str]],
    sink: Mailbox[Observation],
    report: Latest[WatchReport],
    asked_at: Callable[[], float] = lambda: 0,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Report changed files in each worktree of the set. Errors go to the supervisor, which restarts us.

    `asked_at` gives the time of the latest request, to which the watching threads give way.
    """
    running: dict[str, trio.CancelScope] = {}
    parts: dict[str, WatchReport] = {}

    def publish(worktree: str, scope: trio.CancelScope, part: WatchReport) -> None:
        if not scope.cancel_called:
            parts[worktree] = part
            report.set(_combined(list(parts.values())))

    try:
        async with trio.open_nursery() as nursery:
            task_status.started()
            while True:
                wanted = worktrees.value
                for worktree in running.keys() - wanted:
                    running.pop(worktree).cancel()
                    parts.pop(worktree, None)
                for worktree in wanted - running.keys():
                    scope = running[worktree] = trio.CancelScope()
                    tell = partial(publish, worktree, scope)
                    nursery.start_soon(_observe, worktree, sink, tell, asked_at, scope)
                report.set(_combined(list(parts.values())))
                await worktrees.differs_from(wanted)
    finally:
        report.set(WatchReport())


async def _observe(
    worktree: str,
    sink: Mailbox[Observation],
    publish: Callable[[WatchReport], None],
    asked_at: Callable[[], float],
    scope: trio.CancelScope,
) -> None:
    stopping = threading.Event()

    def sleep(seconds: float) -> None:
        if stopping.wait(seconds):
            raise _Stopped

    def follow() -> None:
        with closing(WorktreeWatch(worktree, sleep, asked_at)) as watch:
            watch.start()
            published = None
            while True:
                if (part := _report_of(worktree, watch)) != published:
                    trio.from_thread.run_sync(publish, part)
                    published = part
                changes = watch.next_changes()
                for start in range(0, len(changes), _CHANGES_PER_MESSAGE):
                    batch = tuple(changes[start : start + _CHANGES_PER_MESSAGE])
                    trio.from_thread.run(sink.send, FilesChanged(worktree, batch))

    async def run_thread() -> None:
        try:
            # The thread lives as long as the watch, so it must not use up one of the shared ones.
            await trio.to_thread.run_sync(follow, limiter=trio.CapacityLimiter(1))
        except _Stopped:
            pass

    with scope:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_thread)
            try:
                await trio.sleep_forever()
            finally:
                stopping.set()


class _Stopped(Exception):
    """Unwinds a watching thread from wherever it rests."""


def _report_of(worktree: str, watch: WorktreeWatch) -> WatchReport:
    reason = watch.polling_because
    return WatchReport("polling" if reason else "native", frozenset({worktree}), watch.folders, reason)


def _combined(parts: list[WatchReport]) -> WatchReport:
    if not parts:
        return WatchReport()
    worst = next((part for part in parts if part.reason), parts[0])
    worktrees = frozenset(worktree for part in parts for worktree in part.worktrees)
    return WatchReport(worst.mode, worktrees, sum(part.folders for part in parts), worst.reason)
