from typing import Any

import asyncclick as click

from ctx_cli.declare import STORE, Arguments, Command, Group
from ctx_cli.flags import switch
from ctx_ipc.client import StoreClient
from ctx_runtime.api.handlers import migration
from ctx_runtime.model.convert import to_json


def _migrate(client: StoreClient, arguments: Arguments) -> Any:
    if len(arguments) != 1:
        raise click.UsageError("Give exactly one of --dry-run and --apply.")
    plan = to_json(migration.plan(client.layout))
    return plan | client.call("migration.apply") | {"v2Present": True} if "apply" in arguments else plan


command = Group(
    "migrate",
    Command(
        "v1",
        _migrate,
        help="Take a store over from the TypeScript tool. It keeps ids and times, and changes no v1 file.",
        example="ctx migrate v1 --dry-run",
        params=[
            switch("--dry-run", "dryRun", "Only say what would be taken in."),
            switch("--apply", "apply", "Do it."),
        ],
        view="maintenance.views.migration",
    ),
    Command(
        "verify",
        lambda client, _: to_json(migration.compare(client.layout)),
        help="Check that the journal holds all that the v1 files do.",
        example="ctx migrate verify",
        fails=lambda result: not result["verified"],
    ),
    help="Take a store over from the TypeScript tool. A first write does so by itself.",
    example="ctx migrate v1 --apply",
    section=STORE,
)
