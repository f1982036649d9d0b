"""The handlers of `ctx capture enable` and `disable`."""

from ctx_cli.consent import choose
from ctx_cli.declare import Arguments
from ctx_ipc.client import StoreClient
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.base.system import make_folder


def enable(client: StoreClient, _: Arguments) -> object:
    choose(client, CAPTURE, True)
    # A hook with no service reads the settings only if this folder exists, since reading them is slow.
    make_folder(client.layout.path("journal/turns"))
    return client.call("session.capture")


def disable(client: StoreClient, _: Arguments) -> object:
    choose(client, CAPTURE, False)
    return client.call("session.capture")
