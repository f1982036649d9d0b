"""The mirror keeper: has the writer bring the Markdown mirror level whenever a file or a record changes."""

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_runtime.base.settings import MIRROR
from ctx_runtime.mirror.sync import signature, sync
from ctx_runtime.operations.execution import Answer, as_refusal, with_sound_store
from ctx_runtime.store.project import Project
from ctx_runtime.store.store import Store

POLL_SECONDS, _SECONDS_WHILE_OFF = 1.0, 4.0
# A large folder is looked at less often, so that it takes a bounded share of the writer's time.
_REST_PER_SECOND_OF_WORK, _LONGEST_REST = 20, 30


async def keep_mirror(
    project: Project, dispatcher: Dispatcher, *, task_status: trio.TaskStatus[None]
) -> None:
    """Errors go to the supervisor."""
    task_status.started()
    seen: object = None
    while True:
        began = trio.current_time()
        current = await dispatcher.consult(signature) if project.config.load()[MIRROR] else None
        if current not in (None, seen):
            (await (await dispatcher.order(_sync, "service")).answer()).unwrap()
        seen = current
        await trio.sleep(_SECONDS_WHILE_OFF if current is None else rest_after(trio.current_time() - began))


def rest_after(seconds_of_work: float) -> float:
    return min(max(_REST_PER_SECOND_OF_WORK * seconds_of_work, POLL_SECONDS), _LONGEST_REST)


def _sync(store: Store) -> Answer:
    """It runs in the writer, which no file may bring down."""
    try:
        with_sound_store(store, lambda: sync(store))
    except Exception as error:
        return Answer(error=as_refusal(error, "keeping the mirror"))
    return Answer()
