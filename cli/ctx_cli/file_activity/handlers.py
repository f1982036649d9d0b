"""The handlers of `ctx filesystem`."""

from ctx_cli.consent import choose
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.base.settings import FILE_ACTIVITY
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles


def status(client: StoreClient, *_: object) -> Json:
    enabled = SettingsFiles(client.layout).load()[FILE_ACTIVITY]
    return control.status(client) | {"filesystemEventsEnabled": enabled}


def enable(client: StoreClient, *_: object) -> Json:
    choose(client, FILE_ACTIVITY, True)
    if not why_not_wake(client.layout):
        return control.start(client, stay=False) | {"filesystemEventsEnabled": True}
    control.reload(client)
    return status(client)


def disable(client: StoreClient, *_: object) -> Json:
    choose(client, FILE_ACTIVITY, False)
    control.reload(client)
    return status(client)
