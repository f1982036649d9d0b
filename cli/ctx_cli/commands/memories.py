from ctx_cli.declare import GOVERN, Remote
from ctx_cli.flags import number, switch, text
from ctx_cli.shared_flags import HOLDING, MEMORY_FILTERS

command = Remote(
    "memories",
    "memory.browse",
    help="List active Memory, the project's and your own, newest first.",
    example="ctx memories --type rule",
    section=GOVERN,
    params=[
        HOLDING,
        *MEMORY_FILTERS,
        text("--status", "status", "Only this state, such as candidate, archived or done.", metavar="NAME"),
        switch("--all", "all", "Candidates and retired records too."),
        number("--limit", "limit", "At most this many. Default: 100."),
        number("--offset", "offset", "Skip this many."),
    ],
    view="memory.views.page",
)
