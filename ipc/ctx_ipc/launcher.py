"""Start a store's service in the background.

To wake a service is to start it on demand; a woken service exits when idle. It outlives the client that
started it, so it gets only the environment variables that it needs, and not the client's other secrets.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

from ctx_ipc.host_variables import FOLDER_VARIABLES, SANDBOX_VARIABLES
from ctx_ipc.lease import foreign_lease
from ctx_runtime.base.credentials import variables_for
from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.base.system import is_root_in, make_private_folder, read_file, remove_file, spawn_detached
from ctx_runtime.extraction.choice import chosen
from ctx_runtime.search.embedding.card import installed
from ctx_runtime.store.home import home, user_layout
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.team.connection import saved_connection
from ctx_runtime.workspace.layout import Layout

_KEPT_VARIABLES = (
    *("HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR"),
    *("PYTHONPATH", "PYTHONUSERBASE", "LD_LIBRARY_PATH"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "CTX_HOME"),
    *FOLDER_VARIABLES,
    *("SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "TEMP", "TMP", "PATHEXT"),
)
# For this long after one attempt to start the service, successful or not, no client makes another.
_WAKING_SECONDS = 10


def why_not_wake(layout: Layout) -> str | None:
    if not layout.enabled:
        return "it is disabled"
    if os.environ.get("CTX_NO_WAKE", "") not in ("", "0"):
        return "CTX_NO_WAKE is set"
    # Nobody outside a host's sandbox could reach a service that was started in it.
    if any(map(os.environ.get, SANDBOX_VARIABLES)):
        return "this is a sandbox"
    # Root's service would outlive the command, and keep the store from its owner.
    if is_root_in(layout.folder):
        return "the store is another user's"
    return None


def wake(layout: Layout) -> bool:
    """Start a service unless one is starting. Returns False if none is coming, because a start failed.

    The marker file `run/waking` keeps concurrent clients from each starting one, and a failing one from
    being restarted in a loop. The service deletes it once it answers, or writes into it why it failed.
    """
    if foreign_holder(layout):
        return False
    try:
        make_private_folder(layout.run)
        if os.path.exists(layout.waking) and not _is_recent(layout):
            remove_file(layout.waking)
        os.close(os.open(layout.waking, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        spawn(layout, exits_when_idle=True)
    except (FileExistsError, FileNotFoundError):
        return not start_failure(layout)
    except OSError:
        return False
    return True


def foreign_holder(layout: Layout) -> str | None:
    """Says whose service holds the store, if that is one which this process can never reach."""
    if (whose := foreign_lease(layout)) is None:
        return None
    try:
        # A lease alone proves nothing, since a copy of a project brings the original's with it.
        return None if WriterLock(layout).is_free() else whose
    except OSError:
        return None


def require_reachable_holder(layout: Layout) -> None:
    if whose := foreign_holder(layout):
        raise Unavailable(f"{whose} holds the store; run this there, or run `ctx runtime stop` there first")


def is_waking(layout: Layout) -> bool:
    return _is_recent(layout) and not start_failure(layout)


def start_failure(layout: Layout) -> str:
    return (read_file(layout.waking) or b"").decode(errors="replace")


def spawn(layout: Layout, *, exits_when_idle: bool) -> subprocess.Popen[bytes]:
    environment = {
        name: os.environ[name]
        for name in (*_KEPT_VARIABLES, *_endpoint_variables(), *_team_variables(layout))
        if name in os.environ
    }
    if "CTX_HOME" in environment:
        environment["CTX_HOME"] = home()
    # -P: a package in the project must never be imported in place of ours.
    command = [sys.executable, "-P", "-m", "ctx_actors", layout.root]
    process = spawn_detached([*command, "--woken"] if exits_when_idle else command, environment)
    # A long-lived client would otherwise be left with a zombie when the service ends.
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def _endpoint_variables() -> list[str]:
    """The variables needed to reach the user's models. A project's service passes them to the user's."""
    names: list[str] = []
    with suppress(Unavailable):
        if (model := installed()) and model.endpoint:
            names += model.endpoint.variables
    with suppress(Unavailable):
        if llm := chosen():
            names += llm.variables
    return names


def _team_variables(layout: Layout) -> list[str]:
    """The variables needed to log in to the project's team database, and to the user's."""
    names = []
    for store in (layout, user_layout()):
        with suppress(CtxError, OSError):
            if (team := saved_connection(store)) and team.url:
                names += [*variables_for(team.credential), "PGPASSFILE", "PGUSER", "PGPORT", "SSL_CERT_FILE"]
    return names


def _is_recent(layout: Layout) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(layout.waking)) < _WAKING_SECONDS
    except OSError:
        return False
