"""The actor that syncs the Markdown mirror whenever one of its files or a record changes."""

import trio

from ctx_actors.feature import FeatureActor, poll_delay
from ctx_runtime.mirror.sync import signature, sync

_SECONDS_WHILE_OFF = 4.0


class MirrorKeeper(FeatureActor):
    """It polls a cheap signature of both sides, and takes the writer's time only when that has changed."""

    name = "mirror-keeper"

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        seen: object = None
        while True:
            began = trio.current_time()
            current = await self.dispatcher.read(signature) if self.is_enabled() else None
            if current not in (None, seen):
                await self.dispatcher.run_exclusive(sync, "syncing the mirror")
            seen = current
            await trio.sleep(
                _SECONDS_WHILE_OFF if current is None else poll_delay(trio.current_time() - began)
            )
