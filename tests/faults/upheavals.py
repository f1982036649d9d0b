"""The service's surroundings change under load. Afterwards there is one service at most, and no stray."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress
from functools import partial

from ctx_ipc import control
from ctx_ipc.lease import read_lease
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.version import VERSION
from faults import injection
from faults.rig import PATIENCE, ended
from projects import Project, eventually, services_under


def races(rig, times):
    """Two processes start, stop, disable and enable the service at will, while clients wake it."""
    with rig.load(waking=True, pause=0.03):
        meddlers = [rig.fork(partial(_meddle, rig.project, rig.chance.random(), times)) for _ in range(2)]
        assert [ended(meddler) for meddler in meddlers] == [0, 0]
        rig.progress(saved=5)
    rig.tally["starts and stops"] += 2 * times
    _settle(rig)


def upgrade(rig, times):
    """Clients of the old release go on working throughout, and never bring their service back."""
    for _ in range(times):
        old = rig.service(injection.older_release)
        with rig.load(2, injection.older_release, pause=0.02) as clients:
            rig.progress(saved=20)
            clients.append(rig.client(waking=True))
            assert ended(old) == 0
            new = eventually(lambda: read_lease(rig.project.layout), PATIENCE)
            rig.progress(saved=40)
        assert new.fields["version"] == VERSION and rig.project.lease() == new.fields
        rig.tally["upgrades"] += 1
        _settle(rig)


def suspension(rig, times):
    """The service wakes to requests in its sockets whose clients have since used the inbox too."""
    service = rig.service()
    with rig.load(3, injection.short_waits, waking=True):
        for _ in range(times):
            rig.progress(saved=10)
            os.kill(service.pid, signal.SIGSTOP)
            rig.progress(queued=4)
            with rig.project.client(timeout=0.2) as client:
                assert client.call("manifest.compile")["mode"] == "v1-fallback"
            os.kill(service.pid, signal.SIGCONT)
            rig.tally["suspensions"] += 1
        rig.progress(saved=10)
    assert rig.project.lease()["pid"] == service.pid
    _settle(rig)


def clock_jumps(rig, times):
    (behind := rig.folder / "seconds-behind").touch()
    rig.faults.append(partial(injection.set_clock_back_by, behind))
    for _ in range(times):
        rig.service()
        with rig.load(compacts=True):
            for seconds in (1, 3600, 400 * 86400, 0):
                rig.progress(saved=15)
                os.truncate(behind, seconds)
                rig.tally["clock jumps"] += 1
            rig.progress(saved=15)
        _settle(rig)


def moved_and_deleted(rig, times):
    """Nothing is ever made again at the old place."""
    for number in range(times):
        service, old = rig.service(), rig.project.root
        with rig.load():
            rig.progress(saved=20)
            old.rename(new := old.with_name(f"moved-{number}"))
            ended(service)
        assert not old.exists(), list(old.rglob("*"))
        rig.project = Project(new)
        rig.tally["moves"] += 1
        _settle(rig)
    rig.project.start()
    with rig.load(waking=True):
        rig.progress(saved=20)
        while rig.project.root.exists():
            shutil.rmtree(rig.project.root, ignore_errors=True)
        eventually(lambda: not services_under(rig.folder), PATIENCE)
    assert not rig.project.root.exists(), list(rig.project.root.rglob("*"))
    rig.tally["deletions"] += 1


def cache_deleted(rig, times):
    """`cache/` is safe to delete at any time."""
    rig.service()
    with rig.load():
        for _ in range(times):
            rig.progress(saved=15)
            shutil.rmtree(rig.project.layout.cache, ignore_errors=True)
            rig.tally["caches deleted"] += 1
        rig.progress(saved=15, read=3)
    _settle(rig)


def _meddle(project, seed, times):
    chance = random.Random(seed)
    with project.client() as client:
        for _ in range(times):
            deed = chance.choice(["start", "start", "stop", "stop", "disable"])
            if deed == "start":
                # The other may have disabled it just now.
                with suppress(InvalidRequest):
                    assert control.start(client)["running"]
            elif deed == "stop":
                control.stop(client)
            else:
                control.set_enabled(client, False)
                control.set_enabled(client, True)
            time.sleep(chance.uniform(0, 0.2))


def _settle(rig):
    eventually(lambda: len(services_under(rig.folder)) <= 1, PATIENCE)
    assert not rig.project.stop()["running"]
    eventually(lambda: not services_under(rig.folder), PATIENCE)
    rig.check()
