"""The handlers of `ctx mirror enable` and `disable`."""

from ctx_cli.consent import choose, own_folder
from ctx_cli.declare import Arguments
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.settings import MIRROR, MIRROR_FOLDER
from ctx_runtime.mirror.folder import remember_folder
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.team.connection import saved_connection


def enable(client: StoreClient, arguments: Arguments) -> object:
    kept = SettingsFiles(client.layout).load()[MIRROR_FOLDER]
    folder = own_folder(client, arguments["folder"]) if "folder" in arguments else kept
    if (team := saved_connection(client.layout)) and team.folder == folder:
        raise InvalidRequest("that is the team's folder, and the mirror holds candidates too; name another")
    if folder != kept:
        remember_folder(client.layout)
        choose(client, MIRROR_FOLDER, folder)
    remember_folder(client.layout)
    choose(client, MIRROR, True)
    try:
        return client.call("mirror.sync", {"restore": True})
    except CtxError:
        choose(client, MIRROR, False)
        raise


def disable(client: StoreClient, _: Arguments) -> object:
    choose(client, MIRROR, False)
    return client.call("mirror.sync")
