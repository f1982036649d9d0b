"""Too much of something. The service's memory, threads, descriptors and log stay within bounds."""

import json
import os
import resource
import socket
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from ctx_ipc import wire
from ctx_runtime.base.log_file import LOG_BYTES
from ctx_runtime.base.system import allow_many_descriptors
from faults import injection
from faults.rig import PATIENCE, usage_of
from projects import eventually
from raw_client import RawClient, frame, request

_MIB = 1024


def rude_clients(rig, idle):
    """Some never speak, some say nothing after the handshake, and one asks and asks but never reads."""
    allow_many_descriptors()
    service, project = rig.service(), rig.project
    for number in range(20):
        project.call("note.add", message=f"{number} " + "long " * 10_000)
    before, lease = usage_of(service.pid), project.lease()
    with ExitStack() as held:
        for _ in range(idle):
            assert held.enter_context(RawClient(lease)).status == 101
        for _ in range(idle // 10):
            held.enter_context(socket.create_connection((wire.HOST, lease["port"])))
        deaf = held.enter_context(RawClient(lease))
        deaf.socket.sendall(frame(request(project, "note.list", maxChars=60_000)) * 200)
        with rig.load(2):
            rig.progress(saved=40, read=5)
        grown = usage_of(service.pid)["VmRSS"] - before["VmRSS"]
        assert grown < 80 * _MIB and not rig.ledger.counts()["queued"]
    eventually(lambda: usage_of(service.pid)["descriptors"] < before["descriptors"] + 20, PATIENCE)
    rig.tally.update({"idle connections": idle, "MiB grown": grown // _MIB})
    rig.check()


def failing_actor(rig, events):
    """Files change all the while, and the failing actor is tried again 200 times a second."""
    project = rig.project
    service = rig.service(injection.failing_git_poller)
    project.ctx("filesystem", "enable")
    sizes = []
    for number in range(events):
        (project.root / f"{number % 500}.py").write_text(str(number))
        if (number + 1) % (events // 10) == 0:
            seen = project.call("activity.observed")
            (project.root / f"mark-{number}.py").touch()
            eventually(lambda seen=seen: project.call("activity.observed") != seen, PATIENCE)
            sizes.append(usage_of(service.pid)["VmRSS"])
    state = project.ctx("runtime", "status")
    assert state["warnings"] == ["git-poller is degraded: RuntimeError: made to fail"]
    assert json.dumps(project.ctx("status")).count("git-poller is degraded") == 1
    assert max(sizes[5:]) - max(sizes[:5]) < 8 * _MIB, sizes
    log = Path(project.layout.log).read_text()
    assert log.count("keeps failing") == 1 and len(log) < LOG_BYTES // 16
    assert project.journal_bytes().count(b"\n") < events // 20
    rig.tally.update({"file events": events, "actor failures": state["actors"]["git-poller"]["restarts"]})


def limits(rig, times):
    """Each is sent as raw bytes, to a service that may take only 200 MiB more than it has."""
    service, project = rig.service(), rig.project
    project.call("note.add", message="before")
    cap = (usage_of(service.pid)["VmData"] + 200 * _MIB) * 1024
    resource.prlimit(service.pid, resource.RLIMIT_DATA, (cap, cap))
    room = wire.MESSAGE_LIMIT - 1000

    def with_files(files):
        return request(project, "note.add", message="x", relatedFiles="?").replace(b'"?"', files)

    cases = [
        (request(project, "note.add", message="x" * (64 * 1024 + 1)), "64 KiB"),
        (request(project, "note.add", message="x" * room), "64 KiB"),
        (
            request(project, "note.add", message="?").replace(b'"?"', b'"%s"' % "🙂".ljust(room).encode()),
            "64 KiB",
        ),
        (with_files(json.dumps(["a"] * 1001).encode()), "1,000 items"),
        *((with_files(b"[%s0]" % (part * (room // 3))), "1,000 items") for part in (b"[],", b"{},", b'"",')),
        (with_files(b"[" * 65 + b"]" * 65), "64 deep"),
        (with_files(b"[" * 100_000), "64 deep"),
        (b" " * (wire.MESSAGE_LIMIT + 1), None),
    ]
    for payload, limit in cases * times:
        with RawClient(project.lease()) as client:
            reply = client.ask(payload)
        assert limit in reply["error"]["message"] if limit else reply is None, (limit, reply)
        rig.tally["refusals"] += 1
    assert [note["message"] for note in project.call("note.list")] == ["before"] and service.is_alive()
    rig.tally["MiB at the peak"] = usage_of(service.pid)["VmHWM"] // _MIB


def endurance(rig, seconds):
    """A service as users get it. The last third of the run is held against the middle third."""
    rig.faults.clear()
    project = rig.project
    project.configure("[checkpoint]\nmin_interval_seconds = 0\n")
    pid = project.start()["lease"]["pid"]
    project.ctx("filesystem", "enable")
    samples, began = [], time.monotonic()
    with rig.load(4, pause=0.2, waking=True):
        while time.monotonic() - began < seconds:
            (project.root / f"{rig.chance.randrange(200)}.py").write_text(os.urandom(8).hex())
            time.sleep(seconds / 1800)
            samples.append(usage_of(pid))
    third = len(samples) // 3
    for key, slack in {"VmRSS": 8 * _MIB, "Threads": 4, "descriptors": 12}.items():
        thirds = [int(median(s[key] for s in samples[n * third : (n + 1) * third])) for n in range(3)]
        rig.tally.update({f"{key} in third {n}": value for n, value in enumerate(thirds, 1)})
        assert thirds[2] - thirds[1] <= slack, (key, thirds)
    state = project.ctx("runtime", "status")
    assert state["lease"]["pid"] == pid and not any(actor["restarts"] for actor in state["actors"].values())
    assert not rig.ledger.counts()["cause"], rig.ledger.refusals
    rig.tally.update({"seconds": seconds, "VmHWM": usage_of(pid)["VmHWM"]})
    rig.check()
