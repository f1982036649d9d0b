"""A scratch project with real processes working on it, and the check of its store against the ledger.

They are forked from a server that has imported ctx already, which makes a kill and a restart cheap.
"""

import json
import multiprocessing
import os
import pkgutil
import random
import signal
from collections import Counter
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from ctx_actors.process import serve
from ctx_ipc.lease import read_lease
from ctx_runtime import operations
from ctx_runtime.store import quarantine
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.index.connections import open_reader
from ctx_runtime.store.project import Project as OpenProject
from ctx_runtime.store.v1 import file_format
from ctx_runtime.store.v1.fallback import open_fallback
from faults import injection, load
from faults.ledger import Ledger
from projects import Project, eventually, services_under

# No step of a scenario should come near this. One that does has hung.
PATIENCE = 120

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *("pytest", "filelock", "ctx_actors.process", "ctx_ipc.routes", "ctx_ipc.control"),
        *(module.name for module in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}.")),
    ]
)


class Rig:
    def __init__(self, folder, seed):
        self.folder, self.seed, self.chance = Path(folder).resolve(), seed, random.Random(seed)
        (self.folder / "disk/project").mkdir(parents=True)
        self.project = Project(self.folder / "disk/project")
        self.ledger = Ledger(self.folder / "ledger")
        # What every process calls before it begins.
        self.faults = [injection.small_segments]
        self.tally = Counter()
        self._processes = []
        self.found()

    def found(self):
        self.project.root.mkdir(exist_ok=True)
        initialize(self.project.layout)
        self.project.configure(
            "[checkpoint]\nmin_interval_seconds = 0\n[journal]\nactivity_retention_days = 0\n"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_all()
        counts = self.ledger.counts()
        self.tally.update({state: counts[state] for state in ("saved", "queued", "refused", "read")})

    def fork(self, work, *faults, waking=False):
        environment = {**os.environ, "CTX_NO_WAKE": str(int(not waking))}
        process = _forks.Process(
            target=_begin, args=(environment, [*self.faults, *faults], work), daemon=True
        )
        process.start()
        self._processes.append(process)
        return process

    def service(self, *faults):
        """A service that answers, unless one of its faults has killed it already."""
        layout = self.project.layout
        process = self.fork(partial(serve, layout, exits_when_idle=False), *faults)

        def is_up():
            return (lease := read_lease(layout)) and lease.fields["pid"] == process.pid

        eventually(lambda: is_up() or not process.is_alive(), PATIENCE)
        assert process.exitcode in (None, -signal.SIGKILL), "the service could not start"
        return process

    def client(self, *faults, waking=False, **options):
        place = (str(self.project.root), self.ledger.folder)
        work = partial(load.run, *place, len(self._processes), self.seed, self.folder / "halt", **options)
        return self.fork(work, *faults, waking=waking)

    @contextmanager
    def load(self, clients=3, *faults, **options):
        """The clients work throughout the block, and each must then finish what it is doing."""
        working = [self.client(*faults, **options) for _ in range(clients)]
        yield working
        (self.folder / "halt").touch()
        assert [ended(client) for client in working] == [0] * len(working)
        (self.folder / "halt").unlink()

    def progress(self, **wanted):
        """Wait until the clients have noted that many more of each, as in `saved=10`."""
        goal = self.ledger.counts() + Counter(wanted)

        def reached():
            counts = self.ledger.counts()
            assert not self.ledger.surprises, self.ledger.surprises[0]
            return counts >= goal

        try:
            eventually(reached, PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"waiting for {wanted}: {error}; {self.ledger.refusals}") from None

    def kill_all(self):
        for process in self._processes:
            process.kill()
        for process in self._processes:
            ended(process)
        for pid in services_under(self.folder):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not services_under(self.folder))

    def check(self):
        """Kill all that runs. The fallback, a restarted service and its v1 files must each fit the ledger."""
        self.kill_all()
        layout = self.project.layout
        self._compare("the fallback", _records_of(open_fallback(layout, "")), inbox_drained=False)
        service = self.service()
        served = _records_of(open_reader(OpenProject(layout)))
        self._compare("the restarted service", served, inbox_drained=True)
        assert self.project.call("journal.verify")["verified"]
        self.project.stop()
        assert ended(service) == 0
        self._compare("the v1 files", _v1_records(layout), inbox_drained=True)
        assert [r for r in quarantine.reports(layout) if "cut short" not in r.reason] == []
        assert not self.ledger.surprises, self.ledger.surprises[0]
        self.tally["checks"] += 1

    def _compare(self, view, records, *, inbox_drained):
        faults = self.ledger.faults(records, inbox_drained=inbox_drained)
        assert not faults, f"in {view} of {self.project.root}: {len(faults)} faults, such as {faults[:5]}"


def ended(process):
    process.join(PATIENCE)
    assert process.exitcode is not None, f"process {process.pid} hangs"
    return process.exitcode


def usage_of(pid):
    """Resident kilobytes, threads and open descriptors."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    numbers = {key: int(status[key].split()[0]) for key in ("VmRSS", "VmHWM", "VmData", "Threads")}
    return numbers | {"descriptors": len(os.listdir(f"/proc/{pid}/fd"))}


def _begin(environment, faults, work):
    os.environ.clear()
    os.environ.update(environment)
    for fault in faults:
        fault()
    work()


def _records_of(reader):
    with closing(reader.db):
        return [json.loads(body) for (body,) in reader.db.execute("SELECT body FROM records")]


def _v1_records(layout):
    paths = (Path(layout.path(name)) for name in file_format.all_files(layout))
    files = (json.loads(path.read_bytes()) for path in paths if path.exists())
    return [record for content in files for record in content.get("items", [content])]
