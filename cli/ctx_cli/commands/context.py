from ctx_cli.declare import TASK, Group, Remote
from ctx_cli.flags import argument, switch, text

_WHICH = argument("context", "ID_OR_TITLE", required=False)

command = Group(
    "context",
    Remote(
        "list",
        "context.list",
        help="List the tasks, newest first.",
        example="ctx context list --format text",
        params=[switch("--all", "all", "Finished ones too.")],
        view="tasks.context_views.listed",
    ),
    Remote(
        "show",
        "context.show",
        help="Show a task and its Snapshots. Default: the current one.",
        example='ctx context show "Fix the callback"',
        params=[_WHICH],
        view="tasks.context_views.shown",
    ),
    Remote(
        "next",
        "context.next",
        help="Show what the next conversation would be given as it starts.",
        example="ctx context next --format text",
        view="tasks.context_views.next_start",
    ),
    Remote(
        "use",
        "context.use",
        help="Switch to a task, on this branch and in this conversation.",
        example='ctx context use "Fix the callback"',
        params=[argument("context", "ID_OR_TITLE")],
        view="tasks.context_views.used",
    ),
    Remote(
        "done",
        "context.done",
        help="Archive a task. Default: the current one.",
        example="ctx context done",
        params=[_WHICH],
        view="tasks.context_views.done",
    ),
    Remote(
        "diff",
        "context.diff",
        help="Compare two Snapshots. Default: the last two of the current task.",
        example="ctx context diff\nctx context diff FROM_SNAPSHOT TO_SNAPSHOT",
        params=[
            argument("fromSnapshotId", "FROM", required=False),
            argument("toSnapshotId", "TO", required=False),
            text("--context", "context", "The task whose latest Snapshot is TO.", metavar="ID_OR_TITLE"),
        ],
        view="tasks.context_views.difference",
    ),
    help="List, switch between, finish and compare tasks.",
    example='ctx context list\nctx context use "Fix the callback"',
    section=TASK,
)
