"""The actor that runs one watching thread for each worktree in use, and none while the feature is off."""

import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Literal

import trio
from attrs import frozen

from ctx_actors.feature import FeatureActor, ServiceContext
from ctx_actors.file_activity.worktree_watch import WorktreeWatch
from ctx_actors.mailbox import Latest, Mailbox
from ctx_runtime.model.activity import FilesChanged, Observation
from ctx_runtime.model.convert import Json

_CHANGES_PER_MESSAGE = 1000


@frozen
class WatchReport:
    mode: Literal["off", "native", "polling"] = "off"
    worktrees: frozenset[str] = frozenset()
    """Those in which any edit from now on will be seen."""
    folders: int = 0
    reason: str | None = None
    """Why the mode is `polling`."""


class FileObserver(FeatureActor):
    name = "file-observer"

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        self._wanted, self._report = Latest(frozenset[str]()), Latest(WatchReport())

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        sink, last_request_at = self.service.inputs.files, self.service.last_request_at
        await observe_files(self._wanted, sink, self._report, last_request_at, task_status=task_status)

    def poll(self) -> None:
        self._wanted.set(self.service.worktrees.value if self.is_enabled() else frozenset())

    async def wait_configured(self) -> None:
        while (report := self._report.value).worktrees != self._wanted.value:
            await self._report.differs_from(report)

    def status(self) -> Json:
        report = self._report.value
        return {"watcher": {"mode": report.mode, "folders": report.folders, "reason": report.reason}}


async def observe_files(
    worktrees: Latest[frozenset[str]],
    sink: Mailbox[Observation],
    report: Latest[WatchReport],
    last_request_at: Callable[[], float] = lambda: 0,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Report changed files in each worktree of the set. Errors go to the supervisor, which restarts us.

    `last_request_at` tells the threads when to pause, so that they do not slow a request down.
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
                    nursery.start_soon(_observe, worktree, sink, tell, last_request_at, scope)
                report.set(_combined(list(parts.values())))
                await worktrees.differs_from(wanted)
    finally:
        report.set(WatchReport())


async def _observe(
    worktree: str,
    sink: Mailbox[Observation],
    publish: Callable[[WatchReport], None],
    last_request_at: Callable[[], float],
    scope: trio.CancelScope,
) -> None:
    stopping = threading.Event()

    def sleep(seconds: float) -> None:
        if stopping.wait(seconds):
            raise _Stopped

    def follow() -> None:
        with closing(WorktreeWatch(worktree, sleep, last_request_at)) as watch:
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
    """Unwinds a watching thread from wherever it sleeps."""


def _report_of(worktree: str, watch: WorktreeWatch) -> WatchReport:
    reason = watch.polling_because
    return WatchReport("polling" if reason else "native", frozenset({worktree}), watch.folders, reason)


def _combined(parts: list[WatchReport]) -> WatchReport:
    if not parts:
        return WatchReport()
    worst = next((part for part in parts if part.reason), parts[0])
    worktrees = frozenset(worktree for part in parts for worktree in part.worktrees)
    return WatchReport(worst.mode, worktrees, sum(part.folders for part in parts), worst.reason)
