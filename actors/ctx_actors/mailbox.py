"""How actors hear from each other: a bounded queue, and a value that they can wait on."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import trio

T = TypeVar("T")


class Mailbox(Generic[T]):
    """A bounded queue that outlives the actor reading it, so a restart loses no waiting message."""

    def __init__(self, capacity: int) -> None:
        self._sender, self._receiver = trio.open_memory_channel[T](capacity)

    @property
    def depth(self) -> int:
        return self._sender.statistics().current_buffer_used

    async def send(self, message: T) -> None:
        """Wait for room. A full mailbox slows its senders down; it never drops."""
        await self._sender.send(message)

    def offer(self, message: T) -> bool:
        """Send without waiting, and say whether there was room."""
        try:
            self._sender.send_nowait(message)
        except trio.WouldBlock:
            return False
        return True

    async def receive(self) -> T:
        return await self._receiver.receive()

    def take_waiting(self, limit: int) -> list[T]:
        return [self._receiver.receive_nowait() for _ in range(min(limit, self.depth))]


class Latest(Generic[T]):
    """A value that one task sets and others follow. Followers see the newest, not every step."""

    def __init__(self, value: T) -> None:
        self._value = value
        self._changed = trio.Event()

    @property
    def value(self) -> T:
        return self._value

    def set(self, value: T) -> None:
        if value != self._value:
            self._value = value
            self._changed.set()
            self._changed = trio.Event()

    async def differs_from(self, seen: T) -> T:
        await trio.lowlevel.checkpoint()
        while self._value == seen:
            await self._changed.wait()
        return self._value

    async def follow(self, task: Callable[[T], Awaitable[None]]) -> None:
        """Run `task` with the current value, and at each change cancel it and start it again."""
        while True:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(task, value := self._value)
                await self.differs_from(value)
                nursery.cancel_scope.cancel()
