from typing import Any

from ctx_cli.declare import CONTEXT, Arguments, Command
from ctx_cli.flags import choice, number, text
from ctx_cli.shared_flags import COMPILE
from ctx_ipc.client import StoreClient

_OWN = ("manifestHash", "level", "candidateId", "itemHash", "maxChars")


def _run(client: StoreClient, arguments: Arguments) -> Any:
    own = {name: arguments.pop(name) for name in _OWN if name in arguments}
    if "compileMaxChars" in arguments:
        arguments["maxChars"] = arguments.pop("compileMaxChars")
    return client.call("manifest.expand", own | {"compile": arguments})


command = Command(
    "expand",
    _run,
    help="Give the whole of one item of a Manifest.\n\nRepeat the options of its compile.",
    example='ctx expand --manifest-hash HASH --candidate-id ID --level evidence --query "signature"',
    section=CONTEXT,
    params=[
        text(
            "--manifest-hash",
            "manifestHash",
            "The Manifest's identity.manifestHash.",
            metavar="HASH",
            required=True,
        ),
        choice(
            "--level", "level", "evidence adds where it came from.", ("structured", "evidence"), required=True
        ),
        text("--candidate-id", "candidateId", "The item, by its candidateId.", metavar="ID"),
        text("--item-hash", "itemHash", "The item, by its itemHash.", metavar="HASH"),
        number("--max-chars", "maxChars", "Cut the text to this. Default: no limit."),
        text("--query", "query", "The query of the compile."),
        number("--compile-max-chars", "compileMaxChars", "The budget of the compile. Default: 4000."),
        *COMPILE,
    ],
    view="tasks.views.expansion",
)
