from ctx_cli.declare import TASK, Remote
from ctx_cli.shared_flags import CONTEXT_ID, MAX_CHARS

command = Remote(
    "resume",
    "context.resume",
    help="Give the task as it was last saved.",
    example="ctx resume --format text",
    section=TASK,
    params=[CONTEXT_ID, MAX_CHARS],
    view="tasks.views.resume",
)
