from ctx_cli.declare import STORE, Command
from ctx_cli.flags import switch, text

command = Command(
    "purge",
    "erasure.purge.purge",
    help="Remove all that ctx keeps of this project. That is its store, backups, consent and host hooks.",
    example="ctx purge --plan",
    params=[
        switch("--plan --dry-run", "plan", "List what would go, and give a token."),
        text("--confirm", "confirm", "Remove it.", metavar="TOKEN"),
    ],
    view="erasure.views.purged",
    section=STORE,
)
