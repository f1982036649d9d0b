from ctx_cli.declare import STORE, Command, Group
from ctx_cli.flags import switch

command = Group(
    "migrate",
    Command(
        "v1",
        "maintenance.migration.migrate",
        help="Take a store over from the TypeScript tool. It keeps ids and times, and changes no v1 file.",
        example="ctx migrate v1 --dry-run",
        params=[
            switch("--dry-run", "dryRun", "Only say what would be imported."),
            switch("--apply", "apply", "Do it."),
        ],
        view="maintenance.views.migration",
    ),
    Command(
        "verify",
        "maintenance.migration.verify",
        help="Check that the journal holds all that the v1 files do.",
        example="ctx migrate verify",
        fails=lambda result: not result["verified"],
    ),
    help="Take a store over from the TypeScript tool. A first write does so by itself.",
    example="ctx migrate v1 --apply",
    section=STORE,
)
