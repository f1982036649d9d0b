"""The gateway's files in the user's folder: token, lease, locks and log. Only the user can read them."""

import json
import os
import secrets

from filelock import FileLock

from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import make_folder, read_file, replace_file
from ctx_runtime.store.home import home

HOST = "127.0.0.1"
DEFAULT_PORT = 7788
TOKEN_HEADER = "X-Ctx-Token"
_SHORTEST_TOKEN = 32


def path(name: str) -> str:
    return os.path.join(home(), "gateway", name)


def write(name: str, content: bytes) -> None:
    make_folder(os.path.dirname(path(name)), 0o700)
    replace_file(path(name), [content], mode=0o600)


def lock(name: str) -> FileLock:
    make_folder(os.path.dirname(path(name)), 0o700)
    return FileLock(path(f"{name}.lock"), mode=0o600, thread_local=False)


def address(port: int) -> str:
    return f"http://{HOST}:{port}"


def token() -> str:
    """Made on first use. It outlives the process, because connected agents keep it in their settings."""
    if (stored := read_file(path("token"))) is None:
        with lock("token"):
            if (stored := read_file(path("token"))) is None:
                write("token", stored := secrets.token_hex(_SHORTEST_TOKEN).encode())
    if len(stored := stored.strip()) < _SHORTEST_TOKEN or not stored.isalnum():
        raise Unavailable(f"{path('token')} holds no token; delete it, and a new one is made")
    return stored.decode()


def write_lease(port: int) -> None:
    write("lease.json", json.dumps({"formatVersion": 1, "port": port}).encode())


def leased_port() -> int | None:
    """Where the gateway listens. None unless its lock is held: a dead gateway's port may be reused."""
    try:
        port = int(json.loads(read_file(path("lease.json")) or b"")["port"])
    except (ValueError, KeyError, TypeError):
        return None
    return port if is_running() else None


def is_running() -> bool:
    if not os.path.exists(path("gateway.lock")):
        return False
    try:
        with lock("gateway").acquire(blocking=False):
            return False
    except TimeoutError:
        return True
