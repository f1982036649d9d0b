from ctx_cli.consent import switch
from ctx_cli.declare import SWITCH_ON, Command, Group
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.base.settings import FILE_ACTIVITY
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles


def _status(client: StoreClient) -> Json:
    return control.status(client) | {
        "filesystemEventsEnabled": SettingsFiles(client.layout).load()[FILE_ACTIVITY]
    }


def _switch(client: StoreClient, on: bool) -> Json:
    switch(client, FILE_ACTIVITY, on)
    if on and not why_not_wake(client.layout):
        return control.start(client, stay=False) | {"filesystemEventsEnabled": True}
    control.reload(client)
    return _status(client)


command = Group(
    "filesystem",
    *(
        Command(name, run, help=help, example=f"ctx filesystem {name}", view="file_activity.views.filesystem")
        for name, run, help in (
            ("enable", lambda client, _: _switch(client, True), "Record which files change, from now on."),
            ("disable", lambda client, _: _switch(client, False), "Stop watching files."),
            ("status", lambda client, _: _status(client), "Say whether and how files are watched."),
        )
    ),
    help="Switch file activity on or off. Only paths and metadata are recorded.",
    example="ctx filesystem enable",
    section=SWITCH_ON,
)
