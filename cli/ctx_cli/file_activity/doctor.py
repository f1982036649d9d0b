"""The check of `ctx doctor` that the system's limit on watched folders is high enough."""

from collections.abc import Iterator

from ctx_cli.findings import Finding
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.system import read_file

_RAISE_WATCHES = "raise fs.inotify.max_user_watches with sysctl, or list large folders in .contextignored"


def examine_watches(client: StoreClient) -> Iterator[Finding]:
    if not (watcher := control.status(client).get("watcher")):
        return
    limit = (read_file("/proc/sys/fs/inotify/max_user_watches") or b"").strip()
    if watcher["mode"] == "polling":
        yield Finding("watch limits", "warning", f"files are polled: {watcher['reason']}", _RAISE_WATCHES)
    elif limit.isdigit() and watcher["folders"] * 2 > int(limit):
        message = (
            f"{watcher['folders']} folders are watched, of the {int(limit)} that all your programs share"
        )
        yield Finding("watch limits", "warning", message, _RAISE_WATCHES)
