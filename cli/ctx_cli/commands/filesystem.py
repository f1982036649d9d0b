from ctx_cli.declare import SWITCH_ON, Command, Group

command = Group(
    "filesystem",
    *(
        Command(
            name,
            f"file_activity.handlers.{name}",
            help=help,
            example=f"ctx filesystem {name}",
            view="file_activity.views.filesystem",
        )
        for name, help in (
            ("enable", "Record which files change, from now on."),
            ("disable", "Stop watching files."),
            ("status", "Say whether and how files are watched."),
        )
    ),
    help="Switch file activity on or off. Only paths and metadata are recorded.",
    example="ctx filesystem enable",
    section=SWITCH_ON,
)
