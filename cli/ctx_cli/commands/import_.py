import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from typing import Any

import asyncclick as click

from ctx_cli.declare import STORE, Arguments, Command
from ctx_cli.flags import argument, switch
from ctx_ipc.client import StoreClient


def _run(client: StoreClient, arguments: Arguments) -> Any:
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


command = Command(
    "import",
    _run,
    help="Merge an export into the store. Importing twice duplicates nothing.",
    example="ctx export store.jsonl\nctx import store.jsonl",
    params=[argument("file", "FILE", required=False), switch("--stdin", "stdin", "Read it from stdin.")],
    view="maintenance.views.imported",
    section=STORE,
)
