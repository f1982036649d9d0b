from ctx_cli.declare import OPERATE, Arguments, Command, Group
from ctx_cli.flags import argument, switch
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.settings import MIRROR_FOLDER, SETTINGS, setting_named
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles


def _show(client: StoreClient, _: Arguments) -> Json:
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


def _set(client: StoreClient, arguments: Arguments) -> Json:
    setting = setting_named(arguments["key"])
    if "user" not in arguments and not setting.user_only:
        client.layout.require()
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


command = Group(
    "config",
    Command(
        "show",
        _show,
        help="Show each setting, and where its value comes from.",
        example="ctx config show --format text",
        view="project.views.settings",
    ),
    Command(
        "set",
        _set,
        help="Change a setting, in the project's .context/config.toml.",
        example="ctx config set checkpoint.min_interval_seconds 0",
        params=[
            argument("key", "KEY"),
            argument("value", "VALUE"),
            switch("--user", "user", "For all your projects."),
        ],
    ),
    help="Show and change settings.",
    example="ctx config set checkpoint.min_interval_seconds 0",
    section=OPERATE,
)
