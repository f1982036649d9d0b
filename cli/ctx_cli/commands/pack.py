from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import number, text
from ctx_cli.shared_flags import CONTEXT_ID

command = Remote(
    "pack",
    "pack.compile",
    help="Give the task, the pins and the conversation, in a fixed size.",
    example="ctx pack --format text",
    section=CONTEXT,
    params=[
        text("--session", "session", "The conversation. Default: the current one.", metavar="ID"),
        CONTEXT_ID,
        number("--max-chars", "maxChars", "The budget, in characters. Default: pack.max_chars."),
    ],
    view="tasks.views.text",
)
