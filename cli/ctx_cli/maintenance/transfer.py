"""The handlers of `ctx export`, `ctx import` and `ctx restore`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

import asyncclick as click

from ctx_cli.declare import Arguments
from ctx_cli.project.creation import init_project
from ctx_ipc.client import StoreClient
from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest, NotFound, Unavailable
from ctx_runtime.base.system import replace_file
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import compact_json
from ctx_runtime.store.journal.backup import earlier_backups
from ctx_runtime.store.outside_places import note_place
from ctx_runtime.store.transfer import export


def export_store(client: StoreClient, arguments: Arguments) -> Json | None:
    events = 0

    def lines() -> Iterator[bytes]:
        nonlocal events
        for entry in export(client.layout, clock.now()):
            events += "stream" in entry
            yield compact_json(entry) + b"\n"

    file = arguments.get("file") or arguments.get("output", "-")
    if arguments.get("output", file) != file:
        raise InvalidRequest("FILE and --output name two different files; give only one")
    if file == "-":
        sys.stdout.buffer.writelines(lines())
        return None
    if os.path.exists(file) and not os.path.isfile(file):
        with open(file, "wb") as device:
            device.writelines(lines())
    else:
        replace_file(os.path.realpath(file), lines(), mode=0o600)
        # An export may be how the user gets out of a full disk or a sandbox, so it needs no home folder.
        with suppress(OSError, Unavailable):
            note_place(client.layout, "exports", os.path.realpath(file))
    return {"projectRoot": client.layout.root, "file": os.path.abspath(file), "events": events}


def import_store(client: StoreClient, arguments: Arguments) -> Any:
    if len(arguments) != 1:
        raise click.UsageError("Name the file, or give --stdin.")
    file = arguments.get("file", "-")
    if os.path.isfile(file):
        return client.call("journal.import", {"file": os.path.realpath(file)})
    client.layout.require()
    # The service reads the file twice, and cannot read our pipes.
    with (
        nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as source,
        tempfile.TemporaryDirectory(prefix="import-", dir=client.layout.folder) as folder,
    ):
        with open(copy := os.path.join(folder, "stdin"), "wb") as target:
            shutil.copyfileobj(source, target)
        return client.call("journal.import", {"file": copy})


def restore(client: StoreClient, arguments: Arguments) -> Any:
    backups = earlier_backups(client.layout)
    if "list" in arguments:
        return {"projectRoot": client.layout.root, "backups": backups}
    backup = os.path.abspath(arguments["backup"]) if "backup" in arguments else next(iter(backups), None)
    if backup is None:
        raise NotFound(
            f"there is no backup of an earlier store at {client.layout.root}; name one with --from"
        )
    init_project(client.place)
    return {"projectRoot": client.layout.root} | client.call("journal.restore", {"backup": backup})
