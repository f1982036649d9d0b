"""Check what the store depends on: its service, its backups, permissions and the file system."""

import os
import stat
import sys
from collections.abc import Iterator

from ctx_cli.findings import FIX, Finding
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_ipc.launcher import foreign_holder, start_failure
from ctx_ipc.lease import read_lease
from ctx_runtime.base.features import FEATURES
from ctx_runtime.base.system import list_folder, read_file
from ctx_runtime.store.journal.backup import backup_warning, earlier_backups
from ctx_runtime.workspace.layout import Layout

_NETWORK_FILE_SYSTEMS = "nfs nfs4 cifs smb3 smbfs 9p afs ceph glusterfs fuse.sshfs fuse.rclone"


def examine_environment(client: StoreClient) -> Iterator[Finding]:
    layout = client.layout
    yield from _service(client)
    for path in too_open(layout):
        yield Finding("permissions", "problem", f"other users can read {path}", FIX)
    for path in (layout.folder, layout.journal, layout.run, layout.cache):
        if os.path.exists(path) and not os.access(path, os.W_OK):
            yield Finding(
                "permissions", "problem", f"{path} cannot be written", "give your user write access"
            )
    if kind := network_file_system(
        layout.folder, (read_file("/proc/self/mounts") or b"").decode(errors="replace")
    ):
        message = f"the store is on a network file system ({kind}), where locks and fsync may not hold"
        yield Finding(
            "file system", "warning", message, "keep the project on a local disk, or use it from one machine"
        )


def examine_backups(layout: Layout) -> Iterator[Finding]:
    if behind := backup_warning(layout):
        yield Finding("backup", "problem", behind, "make room there, or give access; it catches up by itself")
    for backup in earlier_backups(layout)[:1]:
        message = f"an earlier store at this path left a backup in {backup}"
        yield Finding(
            "backup", "warning", message, "run `ctx restore` to bring it back, or delete that folder"
        )


def too_open(layout: Layout) -> list[str]:
    """Those of the private files and folders that others can read. Windows has no such bits."""
    private = () if sys.platform == "win32" else (layout.run, layout.lease, layout.journal, layout.cache)
    return [path for path in private if os.path.exists(path) and stat.S_IMODE(os.stat(path).st_mode) & 0o077]


def network_file_system(path: str, mounts: str) -> str | None:
    """`mounts` is Linux's table. Elsewhere only a Windows share can be told, by its name."""
    if path.startswith("\\\\"):
        return "a Windows share"
    rows = (line.split() for line in mounts.splitlines())
    kinds = {row[1].replace("\\040", " "): row[2] for row in rows if len(row) > 2}
    holder = max(
        (point for point in kinds if f"{path}/".startswith(point.rstrip("/") + "/")), key=len, default=""
    )
    return kinds[holder] if kinds.get(holder) in _NETWORK_FILE_SYSTEMS.split() else None


def _service(client: StoreClient) -> Iterator[Finding]:
    layout, status = client.layout, control.status(client)
    see_log = f"see {layout.log}"
    if not status["running"]:
        if whose := foreign_holder(layout):
            remedy = "reads and writes work; run `ctx forget` and other maintenance there"
            yield Finding("service", "warning", f"{whose} holds the store", remedy)
        if read_lease(layout):
            message = "the service does not answer: it was killed, is suspended, or is out of reach"
            yield Finding("service", "warning", message, "run `ctx runtime start`, outside any sandbox")
        if failure := start_failure(layout):
            yield Finding("service", "warning", f"the service could not start: {failure}", see_log)
        if waiting := [name for name in list_folder(layout.inbox) if name.endswith(".json")]:
            yield Finding("service", "warning", f"{len(waiting)} queued writes wait in the inbox", FIX)
        return
    reported_elsewhere = {
        status.get(f.check.problem_key) for f in FEATURES if f.check and f.check.problem_key
    }
    for warning in status["warnings"]:
        if warning not in reported_elsewhere:
            yield Finding("service", "warning", warning, see_log)
