"""The whole service in this process, under a clock that only the test moves."""

import logging
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trio
from attrs import evolve

from ctx_actors import journal_writer, supervisor
from ctx_actors.ipc_server import ServerState
from ctx_actors.service import Service
from ctx_actors.supervisor import Actor
from ctx_ipc import wire
from ctx_ipc.envelope import envelope_of
from ctx_ipc.in_process import open_store
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.operations.execution import Answer
from ctx_runtime.store.lock import WriterLock

ACTORS = ["journal-writer", "rate-limiter", "inbox-reader", "git-poller", "file-observer", "ipc-server"]


class Trapdoor:
    """Runs an actor, and fails it from inside when told to."""

    def __init__(self, run):
        self._run, self.opened = run, trio.Event()

    async def __call__(self, *, task_status):
        async with trio.open_nursery() as nursery:
            await nursery.start(self._run)
            task_status.started()
            await self.opened.wait()
            self.opened = trio.Event()
            raise RuntimeError("made to fail")


@asynccontextmanager
async def running(project, clock):
    lock = WriterLock(project.layout)
    assert lock.acquire()
    store = open_store(project.layout, lock)
    [listener] = await trio.open_tcp_listeners(0, host=wire.HOST)
    service = Service(store, listener, exits_when_idle=False)
    for actor in service.actors.values():
        actor.run = Trapdoor(actor.run)
    try:
        async with listener, trio.open_nursery() as nursery:
            await nursery.start(service.run)
            yield service
            clock.rate = 1
            service.stopping.set()
    finally:
        store.close()
        lock.release()


async def ask(project, operation, **arguments):
    with project.client() as client:
        return await trio.to_thread.run_sync(client.ask_service, operation, arguments)


async def until(condition):
    while not condition():
        await trio.testing.wait_all_tasks_blocked(0.001)


@pytest.mark.parametrize("name", ACTORS)
async def test_a_crashed_actor_is_restarted_alone_while_the_others_serve(project, mock_clock, name):
    async with running(project, mock_clock) as service, trio.open_nursery() as nursery:
        await ask(project, "note.add", message="before")
        await ask(project, "note.list")
        actor = service.actors[name]
        actor.run.opened.set()
        await until(lambda: actor.state == "restarting")
        assert {other.state for other in service.actors.values() if other is not actor} == {"running"}
        if name != "ipc-server":
            assert len(await ask(project, "note.list")) == 1
        if actor.essential:
            # This one waits, in a mailbox or at the port, for the restart.
            nursery.start_soon(partial(ask, project, "note.add", message="meanwhile"))
        else:
            await ask(project, "note.add", message="meanwhile")
        mock_clock.jump(supervisor.FIRST_DELAY)
        await until(lambda: actor.state == "running" and not nursery.child_tasks)
        assert len(await ask(project, "note.list")) == 2
        shown = (await ask(project, wire.STATUS))["actors"]
        assert {n: a["restarts"] for n, a in shown.items() if a["restarts"]} == {name: 1}
        assert shown[name]["lastError"] == "RuntimeError: made to fail"


async def test_a_caller_whose_writer_crashes_gets_an_error_and_not_a_hang(project, mock_clock, monkeypatch):
    async with running(project, mock_clock):
        with monkeypatch.context() as patch:
            patch.setattr(journal_writer, "run_writes", lambda *_: 1 / 0)
            with pytest.raises(Unavailable, match="journal writer failed during this request"):
                await ask(project, "note.add", message="lost")
        mock_clock.rate = 1
        assert (await ask(project, "note.add", message="kept"))["message"] == "kept"


async def test_a_service_started_by_hand_outlasts_any_idle_time(project, mock_clock):
    async with running(project, mock_clock):
        for _ in range(3):
            mock_clock.jump(1e6)
            await trio.testing.wait_all_tasks_blocked(0.01)
        assert (await ask(project, wire.STATUS))["running"]


def always_failing(starts):
    async def run(*, task_status):
        starts.append(round(trio.current_time(), 3))
        raise OSError("broken")

    return run


async def test_an_optional_actor_backs_off_then_is_degraded_and_logs_no_more(nursery, autojump_clock, caplog):
    starts = []
    actor = Actor("extra", always_failing(starts), essential=False)
    await nursery.start(actor.supervise)
    await trio.sleep(24 * 3600)
    assert starts[:8] == [0, 0.1, 0.3, 0.7, 1.5, 3.1, 303.1, 603.1]
    assert actor.state == "degraded"
    assert [record.levelno for record in caplog.records] == [logging.ERROR] * 5 + [logging.WARNING]


async def test_an_essential_actor_that_keeps_failing_ends_the_service(autojump_clock):
    with pytest.raises(Unavailable, match="the writer keeps failing: OSError: broken"):
        await Actor("writer", always_failing([])).supervise()


async def test_failures_far_apart_never_add_up(nursery, autojump_clock):
    async def fail_hourly(*, task_status):
        task_status.started()
        await trio.sleep(3600)
        raise OSError("now and then")

    actor = Actor("writer", fail_hourly)
    await nursery.start(actor.supervise)
    await trio.sleep(20.5 * 3600)
    assert (actor.state, actor.restarts) == ("running", 20)


async def test_a_long_request_that_is_asked_again_runs_once(project, autojump_clock):
    runs, answers = [], []

    async def handle(envelope):
        runs.append(envelope.id)
        await trio.sleep(45)
        return Answer(len(runs))

    async def ask_after(seconds):
        await trio.sleep(seconds)
        answers.append((await server.handle_once(envelope)).json)

    server = ServerState(None, None, handle)
    envelope = envelope_of(wire.request("index.rebuild", {}, project.client().origin))
    async with trio.open_nursery() as nursery:
        for seconds in (0, 30, 46):
            nursery.start_soon(ask_after, seconds)
    assert answers == [1, 1, 1]
    assert (await server.handle_once(evolve(envelope, id="another"))).json == 2
