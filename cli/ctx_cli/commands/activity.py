from typing import Any

from ctx_cli.declare import CONTEXT, Arguments, Command
from ctx_cli.flags import switch, text
from ctx_cli.shared_flags import NOTE_LIST
from ctx_ipc.client import StoreClient


def _run(client: StoreClient, arguments: Arguments) -> Any:
    return client.call("activity.observed" if arguments.pop("files", False) else "activity.list", arguments)


command = Command(
    "activity",
    _run,
    help="List recent activity, newest first.",
    example="ctx activity --files --since 2026-08-01",
    section=CONTEXT,
    params=[
        *NOTE_LIST,
        text("--since", "since", "From then on: 7d, yesterday, or a UTC date or time.", metavar="TIME"),
        switch("--files", "files", "Add the observed changes of files and of Git."),
    ],
    view="tasks.views.activity",
)
