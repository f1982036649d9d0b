from ctx_cli.declare import MEMORY, Group, Remote
from ctx_cli.flags import argument, text

_EXAMPLE = "ctx feedback use knowledge ID --event-id e1"

command = Group(
    "feedback",
    Remote(
        "use",
        "memory.use",
        help="Say that a Memory helped, which lifts its rank.",
        example=_EXAMPLE,
        params=[
            argument("kind", "knowledge|deadend"),
            argument("id", "ID"),
            text(
                "--event-id", "eventId", "Any id of yours. One id counts once.", metavar="ID", required=True
            ),
        ],
        view="memory.used",
    ),
    help="Say which Memory helped.",
    example=_EXAMPLE,
    section=MEMORY,
)
