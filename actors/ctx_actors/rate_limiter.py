"""The actor in front of the journal writer, which keeps any one source from crowding out the others.

Each source has a token bucket, and there are two kinds of traffic:

- A client's write is never dropped or reordered. Beyond its bucket's rate it is delayed.
- Observations (file changes, Git moves, usage) collect in a backlog until their bucket has a token. File
  changes are merged by path meanwhile, and beyond PATHS_IN_AN_EVENT only counted, so that a checkout of any
  size costs a few small events. A backlog that is full drops further events.

A write that is marked `flushes` releases every backlog ahead of itself. That is how a read of activity, and
the shutdown, get to see all that was observed before them.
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
    overflow: set[int] = field(factory=set)
    received: int = 0

    def add(self, change: FileChange) -> None:
        self.received += 1
        earlier = self.sample.get(change.path)
        if earlier is None and len(self.sample) >= PATHS_IN_AN_EVENT:
            if len(self.overflow) < _PATHS_COUNTED:
                self.overflow.add(hash(change.path))
            return
        kind = change.kind
        if earlier and kind != "deleted":
            kind = "created" if earlier.kind == "created" else "modified"
        self.sample[change.path] = evolve(change, path=well_formed(change.path), kind=kind)

    def activity(self) -> FileActivity:
        changes = tuple(self.sample.values())
        paths = tuple(change.path for change in changes)
        return FileActivity(
            paths, changes, len(paths) + len(self.overflow), self.received > 1, bool(self.overflow)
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
    inputs: LimiterInputs, writer: Mailbox[WriteRequest], *, task_status: trio.TaskStatus[None]
) -> None:
    """Errors go to the supervisor. A restart loses the backlog of observations, and never a write."""
    sources: dict[str, tuple[Mailbox[Observation] | Mailbox[Event], _Backlog]] = {
        "files": (inputs.files, _Backlog()),
        "git": (inputs.git, _Backlog()),
        "usage": (inputs.usage, _Backlog()),
    }

    async def release(name: str) -> WriteRequest:
        mailbox, backlog = sources[name]
        # What has just been handed to `gather` is in neither place until that task has run.
        await trio.lowlevel.checkpoint()
        for seen in mailbox.take_waiting(mailbox.depth):
            backlog.add(seen)
        write = WriteRequest(events := backlog.take(), name)
        if events:
            await writer.send(write)
        else:
            write.finish(Answer())
        return write

    async def gather(name: str) -> None:
        mailbox, backlog = sources[name]
        while True:
            backlog.add(await mailbox.receive())

    async def trickle(name: str) -> None:
        bucket = TokenBucket(OBSERVATIONS_PER_SECOND, OBSERVATION_BURST)
        while True:
            await sources[name][1].waiting.wait()
            await bucket.take()
            # Waiting for the answer keeps one write per source in flight, so clients never queue behind many.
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
            writes = [await inputs.writes.receive(), *inputs.writes.take_waiting(256)]
            with answer_on_failure(writes, "rate limiter"):
                while writes:
                    await buckets[writes[0].source].take()
                    for name in sources if writes[0].flushes else ():
                        await release(name)
                    if not writer.offer(writes[0]):
                        await writer.send(writes[0])
                    del writes[0]
