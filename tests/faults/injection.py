"""Faults that a process of the soak brings upon itself. Each is called once, before ctx runs in it."""

import errno
import os
import pkgutil
import signal
import sys
import time
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from ctx_actors import service, supervisor
from ctx_ipc import lease, routes, transport
from ctx_runtime.base import clock
from ctx_runtime.store import store
from ctx_runtime.store.journal import stream

# Where a kill can be aimed: the function, and which of its calls count.
PHASES = {
    "append": ("ctx_runtime.store.store:Store.commit", lambda _, batch: len(batch)),
    "rotation": ("ctx_runtime.store.journal.stream:Stream.append", lambda _, at, lines: at.offset == 0),
    "v1 rewrite": ("ctx_runtime.store.v1.exporter:write_behind", lambda *_: True),
    "compaction": ("ctx_runtime.store.retention:_put_anchor", lambda *_: True),
    "erasure": ("ctx_runtime.store.store:Store.erase", lambda _, stream, ids: ids),
    "opening": ("ctx_runtime.store.store:Store.__init__", lambda *_: True),
}
_DISK_CALLS = {"open", "write", "writelines", "flush", "fsync", "replace", "unlink", "mkdir", "truncate"}


def small_segments():
    """So that segments rotate, and a migration commits, many times in a short run."""
    stream.SEGMENT_BYTES = 16 * 1024
    store._EVENTS_PER_BATCH = 25


def die_in(phase, step):
    """SIGKILL at the given step of a phase, counting the start and the end of each call to the disk."""
    target, counts = PHASES[phase]
    module, _, path = target.partition(":")
    owner, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner}")
    real, steps = getattr(owner, name), count(1)

    def watch(_, event, called):
        if event.startswith("c_") and called.__name__ in _DISK_CALLS and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched(*arguments):
        sys.setprofile(watch if counts(*arguments) else None)
        try:
            return real(*arguments)
        finally:
            sys.setprofile(None)

    setattr(owner, name, watched)


def fail_fsync_while(switch):
    real = os.fsync

    def fsync(descriptor):
        if os.path.exists(switch):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        real(descriptor)

    os.fsync = fsync


def set_clock_back_by(switch):
    """The wall clock is behind by as many seconds as the file has bytes."""
    real = time.time

    class Behind(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) - timedelta(seconds=Path(switch).stat().st_size)

    clock.datetime = Behind
    time.time = lambda: real() - Path(switch).stat().st_size


def older_release():
    lease.VERSION = service.VERSION = "0.0.1"


def failing_git_poller():
    async def fail(*_, task_status):
        raise RuntimeError("made to fail")

    service.poll_git = fail
    supervisor.FIRST_DELAY = supervisor.DEGRADED_RETRY_SECONDS = 0.005


def short_waits():
    """A client gives up on a silent service in a moment, and not in half a minute."""
    transport.HANDSHAKE_SECONDS = routes.ANSWER_SECONDS = routes._RECEIPT_SECONDS = 0.2
    transport.Transport.send.__defaults__ = (0.2,)
