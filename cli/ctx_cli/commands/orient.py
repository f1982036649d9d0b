from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import argument
from ctx_cli.shared_flags import MAX_CHARS, ORIENT

command = Remote(
    "orient",
    "context.orient",
    help="Give the task, its open Notes and the Memory that matches.",
    example='ctx orient "signature" --format text',
    section=CONTEXT,
    params=[argument("query", "QUERY", required=False), MAX_CHARS, *ORIENT],
    view="tasks.views.orientation",
)
