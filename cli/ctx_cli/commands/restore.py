import os
from typing import Any

from ctx_cli.declare import STORE, Arguments, Command
from ctx_cli.flags import switch, text
from ctx_cli.project.handlers import init_project
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import NotFound
from ctx_runtime.store.journal.backup import earlier_backups


def _run(client: StoreClient, arguments: Arguments) -> Any:
    backups = earlier_backups(client.layout)
    if "list" in arguments:
        return {"projectRoot": client.layout.root, "backups": backups}
    backup = os.path.abspath(arguments["backup"]) if "backup" in arguments else next(iter(backups), None)
    if backup is None:
        raise NotFound(
            f"there is no backup of an earlier store at {client.layout.root}; name one with --from"
        )
    init_project(client.place)
    return {"projectRoot": client.layout.root} | client.call("journal.restore", {"backup": backup})


command = Command(
    "restore",
    _run,
    help="Bring a deleted store back from its backup. `git clean -xfd` deletes one, for instance.",
    example="ctx restore --list",
    params=[
        switch("--list", "list", "Only list this path's backups, newest first."),
        text("--from", "backup", "This backup, and not the newest.", metavar="FOLDER"),
    ],
    view="maintenance.views.imported",
    section=STORE,
)
