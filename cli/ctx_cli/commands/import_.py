from ctx_cli.declare import STORE, Command
from ctx_cli.flags import argument, switch

command = Command(
    "import",
    "maintenance.transfer.import_store",
    help="Merge an export into the store. Importing twice duplicates nothing.",
    example="ctx export store.jsonl\nctx import store.jsonl",
    params=[argument("file", "FILE", required=False), switch("--stdin", "stdin", "Read it from stdin.")],
    view="maintenance.views.imported",
    section=STORE,
)
