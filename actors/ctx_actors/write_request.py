"""A message to the journal writer, with the slot in which its sender awaits the answer."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import trio
from attrs import define, field

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.operations.execution import Answer, Job
from ctx_runtime.store.store import Store

# Work that needs the store to itself, between batches.
ExclusiveJob = Callable[[Store], Answer]


@define(eq=False)
class WriteRequest:
    work: Job | ExclusiveJob
    # The token bucket that it draws on.
    source: str
    # Whether the observations that the rate limiter is holding back must be written first.
    flushes: bool = False
    _answer: Answer | None = None
    _answered: trio.Event = field(factory=trio.Event)

    @property
    def is_answered(self) -> bool:
        return self._answered.is_set()

    def finish(self, answer: Answer) -> None:
        if self._answer is None:
            self._answer = answer
            self._answered.set()

    async def answer(self) -> Answer:
        await self._answered.wait()
        assert self._answer is not None
        return self._answer


@contextmanager
def answer_on_failure(writes: Iterable[WriteRequest], actor: str) -> Iterator[None]:
    """If the actor fails while it holds these writes, their senders get an error and not a hang."""
    try:
        yield
    except BaseException:
        for write in writes:
            write.finish(
                Answer(error=Unavailable(f"the {actor} failed during this request; check, and try again"))
            )
        raise
