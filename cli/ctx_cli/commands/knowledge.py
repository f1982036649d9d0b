from ctx_cli.commands._lifecycle import listing, transitions
from ctx_cli.declare import GOVERN, Group, Remote
from ctx_cli.flags import arguments, labels, number, prose, text, words
from ctx_cli.shared_flags import ALL_STATUSES, SCOPE

command = Group(
    "knowledge",
    listing("knowledge list", "knowledge", "List Knowledge, as `ctx knowledge` alone does."),
    Remote(
        "discover",
        "memory.discover",
        help="Find the Knowledge that matches.",
        example='ctx knowledge discover "webhook signature"',
        params=[
            words("query"),
            SCOPE,
            labels(
                "--status", "statuses", "Of candidate, verified, deprecated, rejected. Default: verified."
            ),
            ALL_STATUSES,
            number("--limit", "limit", "At most this many. Default: 10."),
            number("--max-chars", "maxChars", "Cut each statement to this. Default: 4000."),
        ],
        view="memory.views.discovered",
    ),
    Remote(
        "merge",
        "memory.merge",
        help="Make one record of several. The first stays, and the others are retired with their trail.",
        example="ctx knowledge merge ID ID",
        params=[
            arguments("ids", "ID ID..."),
            text("--into", "into", "The record that stays. Default: the first.", metavar="ID"),
            text("--text", "text", "New words for it."),
            prose("--reason", "reason", "Why, for the history."),
        ],
        view="memory.views.record",
    ),
    *transitions("knowledge", "deprecate"),
    default=listing("knowledge", "knowledge", "List Knowledge."),
    help="List Knowledge, or find, verify, merge and retire it.",
    example="ctx knowledge --all\nctx knowledge verify ID",
    section=GOVERN,
)
