from ctx_cli.declare import TASK, Group, Remote
from ctx_cli.flags import argument, words

command = Group(
    "pin",
    Remote(
        "add",
        "pin.add",
        help="Pin a constraint. There can be 20.",
        example='ctx pin add "Never change the public API"',
        stdin_fills="statement",
        params=[words("statement")],
        view="memory.views.pin",
    ),
    Remote("list", "pin.list", help="List the pins.", example="ctx pin list", view="memory.views.pins"),
    Remote(
        "remove",
        "pin.remove",
        help="Take a pin out of the pack.",
        example="ctx pin remove ID",
        params=[argument("id", "ID")],
        view="memory.views.pin",
    ),
    help="Pin constraints, which every Context Pack holds.",
    example='ctx pin add "Never change the public API"',
    section=TASK,
)
