"""Restart a failed actor alone, with exponential back-off, while the others go on.

An actor is a coroutine. What must survive its failure, such as its mailbox, is kept outside it and passed in,
so a restart loses no waiting message.

    starting -> running -> restarting -> running     after FIRST_DELAY, doubled at each failure in a row
                        -> degraded   -> running     after more than FAILURES_TOLERATED failures in a row

Only an optional actor becomes degraded: it is retried every DEGRADED_RETRY_SECONDS, and logs no more. An
essential one raises instead, which ends the service and frees the store for clients to write in their own
process. For the same reason the service's start waits for an essential actor to run, but for an optional one
only to have been tried.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Literal

import trio
from attrs import define, field

from ctx_runtime.base.errors import Unavailable

log = logging.getLogger(__name__)

FIRST_DELAY = 0.1
FAILURES_TOLERATED = 5
# An actor that has run this long has recovered, and its next failure is a first one again.
HEALTHY_SECONDS = 60
DEGRADED_RETRY_SECONDS = 300


@define
class Actor:
    """`run` takes `task_status`, calls `started()` when it is ready, and never returns."""

    name: str
    run: Callable[..., Awaitable[None]]
    essential: bool = True
    queue_depth: Callable[[], int] = lambda: 0
    state: Literal["starting", "running", "restarting", "degraded", "stopped"] = "starting"
    restarts: int = 0
    last_error: str | None = None
    _scope: trio.CancelScope = field(factory=trio.CancelScope)
    _ended: trio.Event = field(factory=trio.Event)

    async def supervise(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Run the actor until `stop`. Raises Unavailable if an essential one cannot be kept up."""
        try:
            with self._scope:
                await self._run_with_restarts(task_status)
        finally:
            self.state = "stopped"
            self._ended.set()

    async def stop(self) -> None:
        self._scope.cancel()
        await self._ended.wait()

    async def _run_with_restarts(self, task_status: trio.TaskStatus[None]) -> None:
        failures = 0

        def report_started() -> None:
            # Only the first start is reported, since trio forbids a second call.
            nonlocal task_status
            task_status.started()
            task_status = trio.TASK_STATUS_IGNORED

        while True:
            began = trio.current_time()
            try:
                async with trio.open_nursery() as nursery:
                    await nursery.start(self.run)
                    self.state = "running"
                    report_started()
                raise RuntimeError("it returned")
            except Exception as error:
                failures = 1 if trio.current_time() - began > HEALTHY_SECONDS else failures + 1
                self._note_failure(error, failures)
            if not self.essential:
                report_started()
            degraded = self.state == "degraded"
            await trio.sleep(DEGRADED_RETRY_SECONDS if degraded else FIRST_DELAY * 2 ** (failures - 1))
            self.restarts += 1

    def _note_failure(self, error: Exception, failures: int) -> None:
        cause = first_cause(error)
        self.last_error = f"{type(cause).__name__}: {cause}"[:500]
        self.state = "restarting" if failures <= FAILURES_TOLERATED else "degraded"
        if failures <= FAILURES_TOLERATED:
            log.error("%s failed, and will be restarted", self.name, exc_info=error)
        elif self.essential:
            raise Unavailable(f"the {self.name} keeps failing: {self.last_error}") from error
        elif failures == FAILURES_TOLERATED + 1:
            log.warning("%s keeps failing, and is degraded: %s", self.name, self.last_error)


def first_cause(error: BaseException) -> BaseException:
    """The exception inside the groups in which nurseries have wrapped it."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
