from ctx_cli.declare import STORE, Group, Remote
from ctx_cli.flags import switch

command = Group(
    "journal",
    Remote(
        "verify",
        "journal.verify",
        help="Check the hash chain. A broken one is an error that names the line.",
        example="ctx journal verify",
        fails=lambda result: not result["verified"],
    ),
    Remote(
        "compact",
        "journal.compact",
        help="Retire activity and turns that are past their retention. The service also does so, hourly.",
        example="ctx journal compact --dry-run",
        params=[switch("--dry-run", "dryRun", "Only say what would be retired.")],
        view="maintenance.views.compacted",
    ),
    help="Check or compact the journal, the store's source of truth.",
    example="ctx journal verify",
    section=STORE,
)
