"""A real gateway on a free port, in a throwaway home."""

import os
import signal
from contextlib import contextmanager

import httpx2

from ctx_gateway import control, files
from projects import eventually


class RunningGateway:
    def __init__(self, state):
        self.pid, self.port, self.url = state["pid"], state["port"], state["url"]
        self.token = files.token()
        self.headers = {"X-Ctx-Token": self.token}
        self.http = httpx2.Client(base_url=self.url, headers=self.headers, trust_env=False, timeout=60)

    def post(self, project, operation, headers=None, **arguments):
        path = "/v1/" + operation.replace(".", "/")
        return self.http.post(path, params={"project": str(project.root)}, headers=headers, json=arguments)


@contextmanager
def running_gateway():
    """It serves the home that the environment names now, and is gone afterwards."""
    gateway = RunningGateway(control.start(0))
    try:
        with gateway.http:
            yield gateway
    finally:
        if files.is_running():
            os.kill(gateway.pid, signal.SIGKILL)
        eventually(lambda: not files.is_running())
