from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import number, words
from ctx_cli.shared_flags import MEMORY_FILTERS

command = Remote(
    "recall",
    "memory.recall",
    help="Find Memory, with the turns that support it. Your own is searched too.",
    example='ctx recall "webhook signature"',
    section=CONTEXT,
    stdin_fills="query",
    params=[
        words("query", "QUERY..."),
        number("--limit --k", "limit", "At most this many. Default: 10."),
        *MEMORY_FILTERS,
    ],
    view="memory.views.recalled",
)
