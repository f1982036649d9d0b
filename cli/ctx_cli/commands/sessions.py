import asyncclick as click

from ctx_cli.declare import CONTEXT, Arguments, Command, Group, Remote
from ctx_cli.flags import argument, number, switch, text
from ctx_cli.hosts.folders import hosts_with
from ctx_ipc.client import StoreClient


def _import(client: StoreClient, arguments: Arguments) -> object:
    from pathlib import Path

    from ctx_cli.hosts.hooks.adapters import adapter_for
    from ctx_cli.hosts.transcript_import import READERS, folder_of, import_files, transcripts_of
    from ctx_runtime.base.errors import InvalidRequest
    from ctx_runtime.model.convert import to_json
    from ctx_runtime.workspace.layout import linked_worktrees

    client.layout.require()
    adapter = adapter_for(arguments.get("host", ""))
    host = adapter.name if adapter else None
    if "host" in arguments and host not in READERS:
        raise InvalidRequest(
            f"cannot import from {arguments['host']!r}; --host is one of {', '.join(READERS)}"
        )
    if "file" in arguments:
        paths = [Path(arguments["file"])]
    elif host:
        paths = transcripts_of(host, {client.layout.root, *linked_worktrees(client.layout.root)})
    else:
        raise click.UsageError("Name a FILE, or a host with --host.")
    report = to_json(import_files(client, paths, host, dry_run="dryRun" in arguments))
    if host and not paths:
        return report | {"notice": f"{folder_of(host)} holds no transcript of this project"}
    return report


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
        _import,
        help="Read a host's transcripts of this project, or a JSON Lines file.",
        example="ctx sessions import --host claude-code --dry-run",
        params=[
            argument("file", "FILE", required=False),
            text("--host", "host", f"One of {', '.join(hosts_with('transcript'))}.", metavar="HOST"),
            _DRY_RUN,
        ],
        view="sessions.views.imported",
    ),
    help="List, import and manage stored conversations. ID may be `current`, or the start of an id.",
    example="ctx sessions list",
    section=CONTEXT,
)
