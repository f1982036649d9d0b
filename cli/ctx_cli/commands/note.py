import time

from ctx_cli.declare import TASK, Group, Remote
from ctx_cli.flags import argument, choice, items, switch, text, words
from ctx_cli.shared_flags import NOTE_LIST, SOURCE

command = Group(
    "note",
    Remote(
        "add",
        "note.add",
        help="Add a Note to the current task.",
        example='ctx note add "The sandbox rejects test cards" --kind problem',
        stdin_fills="message",
        params=[
            words("message"),
            choice(
                "--kind", "kind", "Default: observation.", ("problem", "action", "observation", "decision")
            ),
            choice("--actor", "actor", "Who says it. Default: agent.", ("agent", "human")),
            choice("--status", "status", "Default: open.", ("open", "resolved")),
            *SOURCE,
            switch("--no-context", "noContext", "Keep it apart from every Context."),
            items("--files", "relatedFiles", "The files that it is about."),
        ],
        view="tasks.views.note",
    ),
    Remote(
        "list",
        "note.list",
        fixed={"utcOffsetMinutes": time.localtime().tm_gmtoff // 60},
        help="List Notes, newest first.",
        example="ctx note list --open",
        params=[
            *NOTE_LIST,
            switch("--no-context", "noContext", "Only those that belong to no task."),
            text("--day", "day", "One day's, in local time: 2026-08-01, today or yesterday.", metavar="DATE"),
        ],
        view="tasks.views.notes",
    ),
    Remote(
        "resolve",
        "note.resolve",
        help="Mark a Note as dealt with.",
        example="ctx note resolve ID",
        params=[argument("id", "ID")],
        view="tasks.views.note",
    ),
    help="Keep quick remarks on the task, between checkpoints.",
    example='ctx note add "The sandbox rejects test cards"',
    section=TASK,
)
