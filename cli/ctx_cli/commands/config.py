from ctx_cli.declare import OPERATE, Command, Group
from ctx_cli.flags import argument, switch

command = Group(
    "config",
    Command(
        "show",
        "project.config.show",
        help="Show each setting, and where its value comes from.",
        example="ctx config show --format text",
        view="project.views.settings",
    ),
    Command(
        "set",
        "project.config.set_value",
        help="Change a setting, in the project's .context/config.toml.",
        example="ctx config set checkpoint.min_interval_seconds 0",
        params=[
            argument("key", "KEY"),
            argument("value", "VALUE"),
            switch("--user", "user", "For all your projects."),
        ],
    ),
    help="Show and change settings.",
    example="ctx config set checkpoint.min_interval_seconds 0",
    section=OPERATE,
)
