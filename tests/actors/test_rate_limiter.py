import pytest
import trio

from ctx_actors import rate_limiter
from ctx_actors.mailbox import Mailbox
from ctx_actors.rate_limiter import LimiterInputs, limit_rates
from ctx_actors.write_request import WriteRequest
from ctx_runtime.model.activity import FileChange, FilesChanged
from ctx_runtime.operations.execution import Answer


class Limiter:
    """The rate limiter, in front of a writer that keeps what it is sent."""

    def __init__(self):
        self.inputs, self.mailbox, self.written = LimiterInputs(), Mailbox(8), []

    async def write(self):
        while True:
            self.written.append(order := await self.mailbox.receive())
            order.finish(Answer())

    async def observe(self, *paths, kind="modified"):
        await self.inputs.files.send(FilesChanged("/tree", tuple(FileChange(path, kind) for path in paths)))

    async def flush(self):
        await self.inputs.writes.send(order := WriteRequest((), "service", flushes=True))
        await order.answer()

    def activity(self):
        return [event.body for order in self.written if order.source == "files" for event in order.work]


@pytest.fixture
async def limiter(nursery):
    limiter = Limiter()
    nursery.start_soon(limiter.write)
    await nursery.start(limit_rates, limiter.inputs, limiter.mailbox)
    return limiter


async def test_writes_beyond_the_burst_are_slowed_and_all_arrive_in_order(limiter, autojump_clock):
    orders = [WriteRequest((), "cli") for _ in range(rate_limiter.WRITE_BURST + 500)]
    for order in orders:
        await limiter.inputs.writes.send(order)
    await orders[-1].answer()
    assert limiter.written == orders
    assert trio.current_time() == pytest.approx(500 / rate_limiter.WRITES_PER_SECOND, rel=0.05)


async def test_a_storm_becomes_a_few_small_events_that_count_every_path(limiter, autojump_clock):
    for start in range(0, 50_000, 100):
        await limiter.observe(*(f"src/{n}.py" for n in range(start, start + 100)))
    await trio.sleep(10)
    events = limiter.activity()
    assert len(events) <= rate_limiter.OBSERVATION_BURST + 2
    assert sum(event["pathCount"] for event in events) == 50_000
    assert max(len(event["changes"]) for event in events) == rate_limiter.PATHS_IN_AN_EVENT


async def test_while_observations_wait_writes_pass_and_changes_merge_by_path(limiter, autojump_clock):
    for number in range(rate_limiter.OBSERVATION_BURST):
        await limiter.observe(f"{number}.py")
        await trio.sleep(0.001)
    for kind in ("created", "modified", "modified"):
        await limiter.observe("a.py", kind=kind)
    await limiter.inputs.writes.send(write := WriteRequest((), "cli"))
    await write.answer()
    await trio.sleep(10)
    assert limiter.written[-2] is write
    assert [(c["path"], c["kind"]) for c in limiter.activity()[-1]["changes"]] == [("a.py", "created")]


async def test_a_flush_writes_all_that_was_observed_before_it(limiter, autojump_clock):
    for number in range(50):
        await limiter.observe(f"{number}.py")
        await limiter.flush()
        assert limiter.activity()[-1]["paths"] == [f"{number}.py"]


async def test_observations_go_on_flowing_after_a_flush_that_found_none(limiter, autojump_clock):
    await trio.sleep(1)
    await limiter.flush()
    await limiter.observe("a.py")
    await trio.sleep(10)
    assert [event["paths"] for event in limiter.activity()] == [["a.py"]]
