from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import argument

command = Remote(
    "history",
    "memory.history",
    help="Show who changed what in a Memory, when and why.",
    example="ctx history ID",
    section=MEMORY,
    params=[argument("id", "ID")],
    view="memory.history",
)
