from typing import Any

import asyncclick as click

from ctx_cli.declare import GOVERN, Arguments, Remote
from ctx_cli.flags import switch, text
from ctx_ipc.client import StoreClient


class _Forget(Remote):
    def send(self, client: StoreClient, arguments: Arguments) -> Any:
        arguments["ids"] = list(arguments["ids"])
        if not arguments.pop("_user", False):
            return super().send(client, arguments)
        from ctx_ipc.erasure import with_projects
        from ctx_runtime.store.home import user_place

        if not (place := user_place()).layout.initialized:
            raise click.UsageError("You have no user or global Memory.")
        with StoreClient(place, "cli") as users:
            return with_projects(super().send(users, arguments))


command = _Forget(
    "forget",
    "forget.records",
    help="Erase records or turns for good, wherever ctx keeps them.\n\n"
    "Ids need --yes. What --session, --since, --until or --query match is listed first, with a token for "
    "--confirm. Your user or global Memory takes with it the turns that quote it, in every project.",
    example='ctx forget ID --yes\nctx forget --query "staging password" --dry-run',
    section=GOVERN,
    params=[
        click.Argument(["ids"], nargs=-1, metavar="[ID...]"),
        text("--session", "session", "A conversation's turns, and the Memory scoped to it.", metavar="ID"),
        text("--since", "since", "Memories, Notes and turns since 2h, or a UTC time.", metavar="TIME"),
        text("--until", "until", "Those up to this time.", metavar="TIME"),
        text("--query", "query", "Those that hold every one of these words."),
        switch(
            "--user", "_user", "Match your user and global Memory, not the project's. An id needs no flag."
        ),
        switch("--dry-run", "dryRun", "Only list what would go."),
        switch("--yes", "yes", "Erase the records named by id."),
        text("--confirm", "confirm", "Erase what the dry run with this token listed.", metavar="TOKEN"),
    ],
    view="erasure.views.forgotten",
    fails=lambda result: result["status"] == "incomplete",
)
