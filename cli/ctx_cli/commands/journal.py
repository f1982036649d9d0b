from ctx_cli.declare import Group, Remote

command = Group(
    "journal",
    Remote(
        "verify",
        "journal.verify",
        help="Check the hash chain. A broken one is an error that names the line.",
        example="ctx journal verify",
        fails=lambda result: not result["verified"],
    ),
    help="Check the journal, which is the store's truth.",
    example="ctx journal verify",
)
