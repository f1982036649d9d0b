"""Run a scenario with a real host in namespaces of its own: only loopback, and no process outlives it."""

import importlib
import json
import shutil
import socket
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

from hosts.drivers import DRIVERS
from hosts.mock_model import mock_model
from hosts.provision import provision

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1


def isolated(scenario, host, folder, *arguments):
    """Call `scenario(Sandbox, *arguments)` inside, and return what it returns, through JSON."""
    installed = provision(host)
    tools = folder / "tools"
    tools.mkdir()
    for program in filter(None, (installed.program, installed.node, shutil.which("git"))):
        (tools / Path(program).name).symlink_to(program)
    namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    # The shell stays as the first process, to reap what the hosts leave.
    inside = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-m", "hosts.sandbox"]
    call = json.dumps([scenario.__module__, scenario.__name__, host, str(folder), arguments])
    done = subprocess.run(
        [shutil.which("unshare") or "unshare", *namespaces, *inside, call],
        cwd=Path(__file__).parents[1],
        env={"PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Sandbox:
    """A user with an awkward home folder, a Git project and one host, whose PATH does not have ctx."""

    def __init__(self, host, folder, model):
        self.host, self.model = host, model
        self.home = folder / "Test User (x)"
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        self.driver = DRIVERS[host](model.url, self.project)
        self._log = folder / "requests.json"
        self._environment = {
            "HOME": str(self.home),
            "PWD": str(self.project),
            "PATH": f"{folder / 'tools'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **self.driver.environment,
        }
        assert not shutil.which("ctx", path=self._environment["PATH"])
        for name, text in self.driver.files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )
        with self._log.with_name("output.log").open("a") as log:
            log.write(f"$ {command}\n{done.stdout}{done.stderr}\n")
        assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stdout

    def ctx(self, *arguments):
        return json.loads(self.run(str(Path(sysconfig.get_path("scripts"), "ctx")), *arguments))

    def ask(self, prompt, *calls, options=()):
        """Run one turn in which the model makes `calls`. Return each request that offered it tools."""
        self.model.requests, self.model.script = [], list(calls)
        self.run(self.host, *options, *self.driver.arguments, prompt)
        self._log.write_text(json.dumps(self.model.requests, indent=1))
        assert not self.model.script, (
            f"{self.host} never offered {self.model.script[0].name}; see {self._log}"
        )
        return [json.dumps(request) for request in self.model.requests if request.get("tools")]


def _main(module, name, host, folder, arguments):
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    scenario = getattr(importlib.import_module(module), name)
    with mock_model() as model:
        json.dump(scenario(Sandbox(host, Path(folder), model), *arguments), sys.stdout)


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
