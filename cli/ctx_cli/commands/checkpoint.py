from ctx_cli.declare import TASK, Remote
from ctx_cli.flags import items, prose, switch, text
from ctx_cli.shared_flags import CONTEXT_ID

command = Remote(
    "checkpoint",
    "context.checkpoint",
    help="Save where the task stands.\n\nWhat you leave out carries over, and a list replaces the one "
    "before it. It continues the Context with that title or, with no title, the current one.",
    example='ctx checkpoint --title "Fix the callback" --progress "Found the cause" --pending "add a test"',
    section=TASK,
    stdin_fills="progressSummary",
    params=[
        text("--title", "title", "The task's name. A new one starts a new Context."),
        prose("--progress", "progressSummary", "Where things stand."),
        prose("--last-error", "lastError", "The error that is in the way. An empty value clears it."),
        items("--completed", "completed", "What is done."),
        items("--pending", "pendingTasks", "What is left to do."),
        items("--decisions", "decisions", "What was decided."),
        items("--risks", "risks", "What could go wrong."),
        items("--files", "relatedFiles", "The files that matter."),
        switch("--absorb-notes", "absorbNotes", "Close the Context's Notes, if a Snapshot is saved."),
        switch("--new", "new", "Start another Context."),
        CONTEXT_ID,
    ],
    view="tasks.views.checkpoint",
)
