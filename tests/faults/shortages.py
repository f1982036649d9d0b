"""The disk or the system says no. Writes are refused by name, reads go on, and writes resume afterwards."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from ctx_runtime.base.errors import Unavailable
from faults import injection
from faults.rig import ended


def full_disk(rig, times):
    """Needs mounts of its own. Every other time, the cache has been deleted in the hope of making room."""
    disk = rig.project.root.parent

    @contextmanager
    def full(_):
        if rig.tally["shortages"] % 4 in (0, 3):
            shutil.rmtree(rig.project.layout.cache, ignore_errors=True)
        with suppress(OSError), open(disk / "filler", "wb", buffering=0) as filler:
            while filler.write(bytes(1 << 20)):
                pass
        yield
        (disk / "filler").unlink()

    with _mounted("-t", "tmpfs", "-o", "size=48m", "tmpfs", disk):
        rig.found()
        _endure(rig, times, full, "No space left|disk is full")


def read_only_store(rig, times):
    """Needs mounts of its own."""
    store = rig.project.store
    _endure(rig, times, lambda _: _mounted("--bind", "-o", "ro", store, store), os.strerror(errno.EROFS))


def failing_fsync(rig, times):
    switch = rig.folder / "fsync-fails"
    rig.faults.append(partial(injection.fail_fsync_while, switch))

    @contextmanager
    def failing(_):
        switch.touch()
        yield
        switch.unlink()

    _endure(rig, times, failing, os.strerror(errno.EIO))


def no_descriptors(rig, times):
    """The service can open nothing, so clients that it cannot accept go to the v1 files and the inbox."""

    @contextmanager
    def none_left(service):
        soft, hard = resource.prlimit(service.pid, resource.RLIMIT_NOFILE)
        with rig.project.client() as connected:
            connected.call("project.status")
            resource.prlimit(service.pid, resource.RLIMIT_NOFILE, (3, hard))
            with pytest.raises(Unavailable, match=os.strerror(errno.EMFILE)):
                connected.call("note.add", {"message": "refused"})
        yield
        resource.prlimit(service.pid, resource.RLIMIT_NOFILE, (soft, hard))

    # A client whose read is hung up on queues its writes from then on, and may never be refused.
    _endure(rig, times, none_left, None, routes=("served",))


def _endure(rig, times, shortage, causes, routes=("served", "in process")):
    for route in routes * times:
        service = rig.service() if route == "served" else None
        with rig.load():
            rig.progress(saved=rig.chance.randint(5, 30))
            with shortage(service):
                rig.progress(sent=6, read=2, refused=3 if causes else 0)
                assert rig.project.call("note.list")
            rig.progress(saved=10, read=1)
        assert not causes or any(c in refusal for c in causes.split("|") for refusal in rig.ledger.refusals)
        assert not rig.ledger.counts()["unread"], rig.ledger.refusals
        if service:
            assert service.is_alive()
            rig.project.stop()
            assert ended(service) == 0
        rig.tally["shortages"] += 1
        rig.check()


@contextmanager
def _mounted(*arguments):
    subprocess.run(["mount", *arguments], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", arguments[-1]], check=True)
