"""Talking to the worker. One process serves every thread, and exits after a few seconds without a job."""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TypeVar

from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.workspace.anchors.jobs import WorkerJob

log = logging.getLogger(__name__)

T = TypeVar("T")

# Long enough for a run of saves, or a sweep after a branch switch, to share one start.
IDLE_SECONDS = 3


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._idle: threading.Timer | None = None

    def ask(self, job: WorkerJob, answer: type[T]) -> T | None:
        """None if the worker could not start, or died of this job. The next job gets a new one."""
        with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                self._process = process = self._process or _start()
                assert process.stdin and process.stdout
                process.stdin.write(json.dumps(to_json(job)).encode() + b"\n")
                process.stdin.flush()
                result = from_json(json.loads(process.stdout.readline()), answer)
            except (OSError, ValueError) as error:
                log.warning("the parser failed on %s: %s", [file.path for file in job.files[:3]], error)
                self._end()
                return None
            self._idle = threading.Timer(IDLE_SECONDS, self.stop)
            self._idle.daemon = True
            self._idle.start()
            return result

    def stop(self) -> None:
        with self._lock:
            self._end()

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            # It writes no file, so it has nothing to finish.
            with suppress(OSError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "ctx_runtime.workspace.anchors.worker"],
        cwd=os.path.abspath(os.sep),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


WORKER = _Worker()
atexit.register(WORKER.stop)
