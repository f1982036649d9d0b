from ctx_cli.declare import SWITCH_ON, Command, Group, Remote
from ctx_cli.flags import argument

command = Group(
    "mirror",
    Command(
        "enable",
        "mirror.handlers.enable",
        help="Keep one Markdown file for each Memory in DIR (default: .context/memory), and import edits.",
        example="ctx mirror enable docs/memory",
        params=[argument("folder", "DIR", required=False)],
        view="mirror.views.mirror",
    ),
    Command(
        "disable",
        "mirror.handlers.disable",
        help="Stop reading and writing the files. They stay where they are.",
        example="ctx mirror disable",
        view="mirror.views.mirror",
    ),
    Remote(
        "status",
        "mirror.sync",
        help="Import pending edits, and say where the mirror is and which files are broken.",
        example="ctx mirror status",
        view="mirror.views.mirror",
        fails=lambda state: bool(state["broken"]),
    ),
    Remote(
        "sync",
        "mirror.sync",
        fixed={"restore": True},
        help="Also write again the files that are missing or hold an old revision.",
        example="ctx mirror enable\nctx mirror sync",
        view="mirror.views.mirror",
    ),
    help="Keep Memory as Markdown files that people can edit.",
    example="ctx mirror enable",
    section=SWITCH_ON,
)
