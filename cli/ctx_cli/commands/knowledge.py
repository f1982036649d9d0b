from ctx_cli.declare import MEMORY, Group, Remote
from ctx_cli.flags import items, number, words
from ctx_cli.governing import listing, transitions
from ctx_cli.shared_flags import ALL_STATUSES, SCOPE

command = Group(
    "knowledge",
    Remote(
        "discover",
        "memory.discover",
        help="Find the Knowledge that matches.",
        example='ctx knowledge discover "webhook signature"',
        params=[
            words("query"),
            SCOPE,
            items("--status", "statuses", "Of candidate, verified, deprecated, rejected. Default: verified."),
            ALL_STATUSES,
            number("--limit", "limit", "At most this many. Default: 10."),
            number("--max-chars", "maxChars", "Cut each statement to this. Default: 4000."),
        ],
        view="memory.discovered",
    ),
    *transitions("knowledge", "deprecate"),
    default=listing("knowledge", "knowledge", "List Knowledge."),
    help="List Knowledge, or find, verify and retire it.",
    example="ctx knowledge --all\nctx knowledge verify ID",
    section=MEMORY,
)
