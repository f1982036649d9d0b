from ctx_cli.declare import STORE, Command
from ctx_cli.flags import switch, text

command = Command(
    "restore",
    "maintenance.transfer.restore",
    help="Bring a deleted store back from its backup. `git clean -xfd` deletes one, for instance.",
    example="ctx restore --list",
    params=[
        switch("--list", "list", "Only list this path's backups, newest first."),
        text("--from", "backup", "This backup, and not the newest.", metavar="FOLDER"),
    ],
    view="maintenance.views.imported",
    section=STORE,
)
