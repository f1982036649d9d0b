"""All that flows to the writer passes here, through one token bucket for each source.

An explicit write is slowed at worst. Observations wait for a token, and are merged meanwhile, so a
storm of any size costs a few small events.
"""

from collections import defaultdict

import trio
from attrs import define, evolve, field

from ctx_actors.mailbox import Mailbox
from ctx_actors.write_request import WriteRequest, answer_on_failure
from ctx_runtime.model.activity import (
    FILES_CHANGED,
    HEAD_MOVED,
    FileActivity,
    FileChange,
    GitActivity,
    HeadMoved,
    Observation,
)
from ctx_runtime.model.events import Event, observed
from ctx_runtime.model.identity import path_id
from ctx_runtime.operations.execution import Answer
from ctx_runtime.text.strings import well_formed

WRITES_PER_SECOND, WRITE_BURST = 5000, 1000
OBSERVATIONS_PER_SECOND, OBSERVATION_BURST = 1, 5
PATHS_IN_AN_EVENT = 50
_EVENTS_HELD = 5000
_PATHS_COUNTED = 200_000


@define
class TokenBucket:
    rate: float
    burst: float
    _tokens: float = 0
    _filled_at: float = -float("inf")

    async def take(self) -> None:
        self._tokens = min(self.burst, self._tokens + (trio.current_time() - self._filled_at) * self.rate) - 1
        self._filled_at = trio.current_time()
        if self._tokens < 0:
            await trio.sleep(-self._tokens / self.rate)


@define
class _MergedChanges:
    """Each path's net change. Beyond what one event holds, paths are only counted."""

    sample: dict[str, FileChange] = field(factory=dict)
    beyond: set[int] = field(factory=set)
    received: int = 0

    def add(self, change: FileChange) -> None:
        self.received += 1
        earlier = self.sample.get(change.path)
        if earlier is None and len(self.sample) >= PATHS_IN_AN_EVENT:
            if len(self.beyond) < _PATHS_COUNTED:
                self.beyond.add(hash(change.path))
            return
        kind = change.kind
        if earlier and kind != "deleted":
            kind = "created" if earlier.kind == "created" else "modified"
        self.sample[change.path] = evolve(change, path=well_formed(change.path), kind=kind)

    def activity(self) -> FileActivity:
        changes = tuple(self.sample.values())
        paths = tuple(change.path for change in changes)
        return FileActivity(
            paths, changes, len(paths) + len(self.beyond), self.received > 1, bool(self.beyond)
        )


@define
class _Backlog:
    """What one source has sent since its last token."""

    events: list[Event] = field(factory=list)
    files: defaultdict[str, _MergedChanges] = field(factory=lambda: defaultdict(_MergedChanges))
    waiting: trio.Event = field(factory=trio.Event)

    def add(self, seen: Observation | Event) -> None:
        self.waiting.set()
        if isinstance(seen, HeadMoved):
            seen = observed(
                HEAD_MOVED, path_id(seen.worktree), GitActivity(seen.cause, seen.before, seen.after)
            )
        if not isinstance(seen, Event):
            for change in seen.changes:
                self.files[seen.worktree].add(change)
        elif len(self.events) < _EVENTS_HELD:
            self.events.append(seen)

    def take(self) -> list[Event]:
        merged = (
            observed(FILES_CHANGED, path_id(tree), files.activity()) for tree, files in self.files.items()
        )
        events = [*self.events, *merged]
        self.events = []
        self.files.clear()
        # An event that is not set may have a task waiting on it.
        if self.waiting.is_set():
            self.waiting = trio.Event()
        return events


@define
class LimiterInputs:
    """The rate limiter's mailboxes."""

    writes: Mailbox[WriteRequest] = field(factory=lambda: Mailbox(1024))
    files: Mailbox[Observation] = field(factory=lambda: Mailbox(64))
    git: Mailbox[Observation] = field(factory=lambda: Mailbox(64))
    usage: Mailbox[Event] = field(factory=lambda: Mailbox(1024))

    def depth(self) -> int:
        return self.writes.depth + self.files.depth + self.git.depth + self.usage.depth


async def limit_rates(
    inlets: LimiterInputs, writer: Mailbox[WriteRequest], *, task_status: trio.TaskStatus[None]
) -> None:
    """Errors go to the supervisor. A restart loses the observations in hand, and never a write."""
    sources: dict[str, tuple[Mailbox[Observation] | Mailbox[Event], _Backlog]] = {
        "files": (inlets.files, _Backlog()),
        "git": (inlets.git, _Backlog()),
        "usage": (inlets.usage, _Backlog()),
    }

    async def release(name: str) -> WriteRequest:
        mailbox, held = sources[name]
        # What has just been handed to `gather` is in neither place until that task has run.
        await trio.lowlevel.checkpoint()
        for seen in mailbox.take_waiting(mailbox.depth):
            held.add(seen)
        order = WriteRequest(events := held.take(), name)
        if events:
            await writer.send(order)
        else:
            order.finish(Answer())
        return order

    async def gather(name: str) -> None:
        mailbox, held = sources[name]
        while True:
            held.add(await mailbox.receive())

    async def trickle(name: str) -> None:
        bucket = TokenBucket(OBSERVATIONS_PER_SECOND, OBSERVATION_BURST)
        while True:
            await sources[name][1].waiting.wait()
            await bucket.take()
            # With one order of each source under way at most, explicit writes never queue behind many.
            await (await release(name)).answer()

    async with trio.open_nursery() as nursery:
        for name in sources:
            nursery.start_soon(gather, name)
            nursery.start_soon(trickle, name)
        task_status.started()
        buckets: defaultdict[str, TokenBucket] = defaultdict(
            lambda: TokenBucket(WRITES_PER_SECOND, WRITE_BURST)
        )
        while True:
            orders = [await inlets.writes.receive(), *inlets.writes.take_waiting(256)]
            with answer_on_failure(orders, "rate limiter"):
                while orders:
                    await buckets[orders[0].source].take()
                    for name in sources if orders[0].flushes else ():
                        await release(name)
                    if not writer.offer(orders[0]):
                        await writer.send(orders[0])
                    del orders[0]
