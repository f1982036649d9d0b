from ctx_cli.declare import SWITCH_ON, Arguments, Command, Group, Remote
from ctx_cli.flags import argument
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError, InvalidRequest


def _enable(client: StoreClient, arguments: Arguments) -> object:
    from ctx_cli.consent import choose, own_folder
    from ctx_runtime.base.settings import MIRROR, MIRROR_FOLDER
    from ctx_runtime.mirror.folder import remember_folder
    from ctx_runtime.store.config import SettingsFiles
    from ctx_runtime.team.connection import saved_connection

    kept = SettingsFiles(client.layout).load()[MIRROR_FOLDER]
    folder = own_folder(client, arguments["folder"]) if "folder" in arguments else kept
    if (team := saved_connection(client.layout)) and team.folder == folder:
        raise InvalidRequest("that is the team's folder, and the mirror holds candidates too; name another")
    if folder != kept:
        remember_folder(client.layout)
        choose(client, MIRROR_FOLDER, folder)
    choose(client, MIRROR, True)
    try:
        return client.call("mirror.sync", {"restore": True})
    except CtxError:
        choose(client, MIRROR, False)
        raise


def _disable(client: StoreClient, _: Arguments) -> object:
    from ctx_cli.consent import choose
    from ctx_runtime.base.settings import MIRROR

    choose(client, MIRROR, False)
    return client.call("mirror.sync")


command = Group(
    "mirror",
    Command(
        "enable",
        _enable,
        help="Keep one Markdown file for each Memory in DIR (default: .context/memory), and take edits in.",
        example="ctx mirror enable docs/memory",
        params=[argument("folder", "DIR", required=False)],
        view="mirror.views.mirror",
    ),
    Command(
        "disable",
        _disable,
        help="Stop reading and writing the files. They stay where they are.",
        example="ctx mirror disable",
        view="mirror.views.mirror",
    ),
    Remote(
        "status",
        "mirror.sync",
        help="Take in waiting edits, and say where the mirror is and which files are broken.",
        example="ctx mirror status",
        view="mirror.views.mirror",
        fails=lambda state: bool(state["broken"]),
    ),
    Remote(
        "sync",
        "mirror.sync",
        fixed={"restore": True},
        help="Also write again the files that are missing or hold an old revision.",
        example="ctx mirror enable\nctx mirror sync",
        view="mirror.views.mirror",
    ),
    help="Keep Memory as Markdown files that people can edit.",
    example="ctx mirror enable",
    section=SWITCH_ON,
)
