import os
import sys
from collections.abc import Iterator

from ctx_cli.declare import STORE, Arguments, Command
from ctx_cli.flags import argument, text
from ctx_ipc.client import StoreClient
from ctx_runtime.base import clock
from ctx_runtime.base.system import replace_file
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import compact_json
from ctx_runtime.store.transfer import export


def _run(client: StoreClient, arguments: Arguments) -> Json | None:
    events = 0

    def lines() -> Iterator[bytes]:
        nonlocal events
        for entry in export(client.layout, clock.now()):
            events += "stream" in entry
            yield compact_json(entry) + b"\n"

    file = arguments.get("file") or arguments.get("output", "-")
    if file == "-":
        sys.stdout.buffer.writelines(lines())
        return None
    if os.path.exists(file) and not os.path.isfile(file):
        with open(file, "wb") as device:
            device.writelines(lines())
    else:
        replace_file(os.path.realpath(file), lines(), mode=0o600)
    return {"projectRoot": client.layout.root, "file": os.path.abspath(file), "events": events}


command = Command(
    "export",
    _run,
    help="Write the whole store, with its history, as JSON Lines. With no FILE, it goes to stdout.",
    example="ctx export store.jsonl",
    params=[
        argument("file", "FILE", required=False),
        text("--output -o", "output", "The same as FILE.", metavar="FILE"),
    ],
    section=STORE,
)
