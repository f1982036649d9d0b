"""The handlers of `ctx config`."""

from ctx_cli.consent import require_consent
from ctx_cli.declare import Arguments
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.settings import MIRROR_FOLDER, SETTINGS, setting_named
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles


def show(client: StoreClient, _: Arguments) -> Json:
    client.layout.require()
    config = SettingsFiles(client.layout)
    settings = config.load()
    return {
        "projectRoot": client.layout.root,
        "settings": {key: settings[setting] for key, setting in SETTINGS.items()},
        "sources": {key: settings.sources.get(key, "default") for key in SETTINGS},
        "files": config.files,
        "problems": settings.problems,
    }


def set_value(client: StoreClient, arguments: Arguments) -> Json:
    setting = setting_named(arguments["key"])
    if "user" not in arguments and not setting.user_only:
        client.layout.require()
    if setting.needs_consent or setting.user_only:
        require_consent(client, setting, setting.checked(arguments["value"]))
    if setting.key == MIRROR_FOLDER.key:
        from ctx_runtime.mirror.folder import remember_folder

        remember_folder(client.layout)
    config = SettingsFiles(client.layout)
    layer = config.set(setting, arguments["value"], for_user="user" in arguments)
    control.reload(client)
    settings = config.load()
    source = settings.sources.get(setting.key, "default")
    return {
        "key": setting.key,
        "value": settings[setting],
        "source": source,
        "writtenTo": config.files[layer],
    }
