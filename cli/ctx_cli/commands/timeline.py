from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import argument, number

command = Remote(
    "timeline",
    "turn.timeline",
    help="List the turns around one that a search found.",
    example="ctx timeline ID --before 3 --after 3",
    section=CONTEXT,
    params=[
        argument("id", "ID"),
        number("--before", "before", "This many earlier turns, up to 100. Default: 3."),
        number("--after", "after", "This many later turns, up to 100. Default: 3."),
    ],
    view="sessions.views.timeline",
)
