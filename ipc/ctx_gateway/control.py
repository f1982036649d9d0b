"""Start, stop and query the gateway from another process.

No process is ever signalled. The gateway is running exactly while its lock is held, and is asked to stop
over HTTP.
"""

import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPException

from ctx_gateway import files
from ctx_gateway.proxy.upstreams import pinned_port
from ctx_ipc.lease import is_older
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.system import read_file, remove_file, spawn_detached
from ctx_runtime.model.convert import Json
from ctx_runtime.store.home import home

_POLL_SECONDS = 0.02
_WAIT_SECONDS = 60
_ANSWER_SECONDS = 10


def request(method: str, path: str) -> Json | None:
    """One request to the running gateway. None if there is none, or if it does not answer with 200."""
    if (port := files.leased_port()) is None:
        return None
    connection = HTTPConnection(files.HOST, port, timeout=_ANSWER_SECONDS)
    try:
        connection.request(method, path, headers={files.TOKEN_HEADER: files.token()})
        response = connection.getresponse()
        return dict(json.load(response)) if response.status == 200 else None
    except (OSError, HTTPException, ValueError):
        return None
    finally:
        connection.close()


def status() -> Json:
    return {**(request("GET", "/v1/health") or {"running": False}), "log": files.path("gateway.log")}


def chosen_port(port: int | None = None) -> int:
    """The one asked for, or else the one in use, the one that connected agents expect, or the default."""
    if port is None:
        return files.leased_port() or pinned_port() or files.DEFAULT_PORT
    if not 0 <= port < 65536:
        raise InvalidRequest(f"a port is a number from 0 to 65535, not {port}")
    return port


def command_line(port: int) -> list[str]:
    # -P: a package in the working directory must never be imported in place of ours.
    return [sys.executable, "-P", "-m", "ctx_gateway", str(port)]


def start(port: int | None = None) -> Json:
    """Returns once a gateway of this release or a newer one answers. Port 0 is any free one."""
    wanted, state = chosen_port(port), status()
    if state["running"]:
        if wanted not in (0, state["port"]):
            raise InvalidRequest(
                f"the gateway is running on port {state['port']}; run `ctx gateway stop` first"
            )
        if not is_older(state["version"]):
            return state
        stop()
    remove_file(files.path("failure"))
    return await_answer(spawn_detached(command_line(wanted), {**os.environ, "CTX_HOME": home()}))


def await_answer(process: "subprocess.Popen[bytes] | None" = None) -> Json:
    """Wait for a gateway that is starting: `process`, or one that the system has started."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (state := status())["running"]:
        # One that lost the race to another has exited too.
        is_gone = process is not None and process.poll() is not None and not files.is_running()
        if (cause := (read_file(files.path("failure")) or b"").decode(errors="replace")) or is_gone:
            raise Unavailable(f"the gateway could not start: {cause or 'see ' + state['log']}")
        if time.monotonic() > deadline:
            raise Unavailable(f"the gateway does not answer; see {state['log']}")
        time.sleep(_POLL_SECONDS)
    return state


def stop() -> Json:
    """Returns once the gateway has released its port."""
    deadline, agreed = time.monotonic() + _WAIT_SECONDS, None
    while files.is_running():
        agreed = agreed or request("POST", "/gateway/stop")
        if time.monotonic() > deadline:
            raise Unavailable(f"the gateway does not stop; see {files.path('gateway.log')}")
        time.sleep(_POLL_SECONDS)
    return status()
