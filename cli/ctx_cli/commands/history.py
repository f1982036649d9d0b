from ctx_cli.declare import GOVERN, Remote
from ctx_cli.flags import argument

command = Remote(
    "history",
    "memory.history",
    help="Show who changed what in a Memory, when and why.",
    example="ctx history ID",
    section=GOVERN,
    params=[argument("id", "ID")],
    view="memory.views.history",
)
