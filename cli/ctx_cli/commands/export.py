from ctx_cli.declare import STORE, Command
from ctx_cli.flags import argument, text

command = Command(
    "export",
    "maintenance.transfer.export_store",
    help="Write the whole store, with its history, as JSON Lines. With no FILE, it goes to stdout.",
    example="ctx export store.jsonl",
    params=[
        argument("file", "FILE", required=False),
        text("--output -o", "output", "The same as FILE.", metavar="FILE"),
    ],
    section=STORE,
)
