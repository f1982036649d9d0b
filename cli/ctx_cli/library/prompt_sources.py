"""The handlers of `ctx kb enable` and `disable`, which choose the sources that prompts draw on."""

from ctx_cli.consent import choose
from ctx_cli.declare import Arguments
from ctx_ipc.client import StoreClient
from ctx_runtime.base.settings import PROMPT_SOURCES


def enable(client: StoreClient, arguments: Arguments) -> object:
    chosen = client.call("kb.choose", {"sources": arguments.get("sources", [])})["sources"]
    choose(client, PROMPT_SOURCES, ",".join(source["name"] for source in chosen))
    return client.call("kb.sources")


def disable(client: StoreClient, _: Arguments) -> object:
    choose(client, PROMPT_SOURCES, "")
    return client.call("kb.sources")
