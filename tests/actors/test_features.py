"""The service knows an optional feature only through its entry in the table."""

import logging

import trio

from ctx_actors import service as service_module
from ctx_actors.feature import FeatureActor
from ctx_actors.mailbox import Latest
from ctx_actors.problem import OngoingProblem
from ctx_actors.service import Service
from ctx_ipc import wire
from ctx_ipc.in_process import open_store
from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.features import FEATURES, Feature
from ctx_runtime.base.settings import CAPTURE, SETTINGS
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.lock import WriterLock


class WriteCounter(FeatureActor):
    name, problem_key = "write-counter", "counterProblem"

    def __init__(self, service, setting):
        super().__init__(service, setting)
        self.controls = {"counter.break": self.break_in_the_writer}
        self.writes, self.enabled = 0, False

    async def run(self, *, task_status):
        task_status.started()
        await trio.sleep_forever()

    def poll(self):
        self.enabled = self.is_enabled()

    def after_write(self):
        self.writes += self.enabled

    def status(self):
        return super().status() | {"writes": self.writes}

    async def break_in_the_writer(self, _):
        try:
            await self.dispatcher.run_exclusive(lambda store: 1 / 0, "counting")
        except CtxError as error:
            self.problem.report(error)
        return {}


async def test_one_entry_gives_a_feature_its_actor_setting_controls_and_status(project, monkeypatch):
    monkeypatch.setattr("ctx_actors.feature.WriteCounter", WriteCounter, raising=False)
    entry = Feature("Counter", CAPTURE.key, actors=("feature.WriteCounter",))
    monkeypatch.setattr(service_module, "FEATURES", (entry,))

    async def ask(operation, **arguments):
        with project.client() as client:
            return await trio.to_thread.run_sync(client.ask_service, operation, arguments)

    lock = WriterLock(project.layout)
    assert lock.acquire()
    store = open_store(project.layout, lock)
    [listener] = await trio.open_tcp_listeners(0, host=wire.HOST)
    service = Service(store, listener, exits_when_idle=False)
    try:
        async with listener, trio.open_nursery() as nursery:
            await nursery.start(service.run)
            await ask("note.add", message="while it is off")
            SettingsFiles(project.layout).set(CAPTURE, True)
            await ask(wire.RELOAD)
            await ask("note.add", message="while it is on")
            await ask("counter.break")
            status = await ask(wire.STATUS)
            service.stopping.set()
    finally:
        store.close()
        lock.release()

    assert status["writes"] == 1
    assert "counting" in status["counterProblem"] and status["warnings"] == [status["counterProblem"]]
    assert list(status["actors"]) == [
        *(
            "journal-writer",
            "rate-limiter",
            "inbox-reader",
            "git-poller",
            "anchor-checker",
            "write-counter",
            "ipc-server",
        )
    ]
    assert {(actor["state"], actor["restarts"]) for actor in status["actors"].values()} == {("running", 0)}


def test_every_feature_names_a_boolean_setting_that_is_off_by_default():
    for feature in FEATURES:
        assert SETTINGS[feature.setting].default is False if feature.setting else not feature.offer


def test_a_problem_is_logged_when_it_changes_or_comes_back(caplog):
    problem = OngoingProblem(logging.getLogger("probe"), "held up: ")
    for cause in ("full", "full", "denied", None, "denied"):
        problem.report(cause)
    assert caplog.messages == ["held up: full", "held up: denied", "held up: denied"]


async def test_a_follower_is_cancelled_and_started_again_at_each_change(nursery):
    value, events = Latest(1), []

    async def task(seen):
        events.append(f"start {seen}")
        try:
            await trio.sleep_forever()
        finally:
            events.append(f"end {seen}")

    nursery.start_soon(value.follow, task)
    for step in (1, 1, 2):
        value.set(step)
        await trio.testing.wait_all_tasks_blocked()
    assert events == ["start 1", "end 1", "start 2"]
