"""The handlers of `ctx migrate`."""

from typing import Any

import asyncclick as click

from ctx_cli.declare import Arguments
from ctx_ipc.client import StoreClient
from ctx_runtime.api.handlers import migration
from ctx_runtime.model.convert import to_json


def migrate(client: StoreClient, arguments: Arguments) -> Any:
    if len(arguments) != 1:
        raise click.UsageError("Give exactly one of --dry-run and --apply.")
    plan = to_json(migration.plan(client.layout))
    return plan | client.call("migration.apply") | {"v2Present": True} if "apply" in arguments else plan


def verify(client: StoreClient, _: Arguments) -> Any:
    return to_json(migration.compare(client.layout))
