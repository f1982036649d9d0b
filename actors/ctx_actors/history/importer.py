"""The actor that keeps the import's worker process running while `history.enabled` is on."""

import os

import trio

from ctx_actors.feature import FeatureActor, ServiceContext
from ctx_actors.mailbox import Latest
from ctx_actors.module_process import run_module
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.sessions.import_state import ImportState

_RETRY_SECONDS = 30.0


class HistoryImporter(FeatureActor):
    """The transcript readers are in `ctx_cli`, above this package, so the worker is only named here."""

    name = "history-importer"
    problem_key = "historyProblem"
    problem_prefix = "the import of past conversations stopped, and will be tried again: "

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        self._enabled = Latest(False)
        self._state = ImportState(self.project.layout)

    def poll(self) -> None:
        self._enabled.set(self.is_enabled() and not self.service.is_user_service)

    def is_busy(self) -> bool:
        return self._enabled.value and not self.problem.message and self._state.pending() > 0

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        await self._enabled.follow(self._keep_worker_running)

    async def _keep_worker_running(self, enabled: bool) -> None:
        self.problem.clear()
        if not enabled:
            return
        # The worker ends when the last writer of this pipe closes it, however the service ends.
        reading, writing = os.pipe()
        try:
            while True:
                try:
                    await run_module("ctx_cli.history.worker", self.project.layout.root, stdin=reading)
                except Unavailable as error:
                    self.problem.report(error)
                await trio.sleep(_RETRY_SECONDS)
                self.problem.clear()
        finally:
            os.close(reading)
            os.close(writing)
