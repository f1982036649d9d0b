from ctx_cli.declare import CONTEXT, Command, Group, Remote
from ctx_cli.flags import argument, number, switch, text
from ctx_cli.hosts.folders import hosts_with

_ID = argument("id", "ID")
_DRY_RUN = switch("--dry-run", "dryRun", "Say what would happen, and change nothing.")

command = Group(
    "sessions",
    Remote(
        "list",
        "session.list",
        help="List stored conversations, the latest first.",
        example="ctx sessions list",
        params=[
            text("--host", "host", "Only this host's.", metavar="HOST"),
            number("--limit", "limit", "At most this many. Default: 50."),
        ],
        view="sessions.views.listing",
    ),
    Remote(
        "show",
        "session.show",
        help="Show a conversation's summary and its turns, a line for each.",
        example="ctx sessions show ID --limit 20",
        params=[
            _ID,
            number("--limit", "limit", "This many turns. Default: 50."),
            number("--offset", "offset", "Skip this many. Default: all but the last page."),
        ],
        view="sessions.views.page",
    ),
    Remote(
        "restore",
        "pack.compile",
        fixed={"scenario": "handoff"},
        help="Give a bounded handoff from which any host can continue.",
        example="ctx sessions restore ID --max-chars 6000 --format text",
        params=[
            argument("session", "ID"),
            number("--max-chars", "maxChars", "The budget, in characters. Default: pack.max_chars."),
        ],
        view="tasks.views.text",
    ),
    Remote(
        "stats",
        "session.stats",
        help="Estimate what fills the window. No message text is printed.",
        example="ctx sessions stats ID --window 128000",
        params=[
            argument("id", "ID", required=False),
            number("--window", "window", "The model's window, in tokens. Default: 200000."),
        ],
        view="sessions.views.stats",
    ),
    Remote(
        "compact",
        "session.compact",
        help="Move old turns into the summary. They stay searchable.",
        example="ctx sessions compact ID --dry-run",
        params=[_ID, number("--keep", "keep", "Leave this many turns recent. Default: 20."), _DRY_RUN],
        view="sessions.views.compacted",
    ),
    Remote(
        "delete",
        "session.delete",
        help="Erase a conversation's turns for good.",
        example="ctx sessions delete ID",
        params=[_ID],
        view="sessions.views.deleted",
    ),
    Command(
        "import",
        "sessions.transcripts.import_transcripts",
        help="Read a host's transcripts of this project, or one file.",
        example="ctx sessions import --host claude-code --dry-run",
        params=[
            argument("file", "FILE", required=False),
            text("--host", "host", f"One of {', '.join(hosts_with('transcript'))}.", metavar="HOST"),
            _DRY_RUN,
            switch("--background", "background", "Have the service import from every host, now and later."),
        ],
        view="sessions.views.imported",
    ),
    help="List, import and manage stored conversations. ID may be `current`, or the start of an id.",
    example="ctx sessions list",
    section=CONTEXT,
)
