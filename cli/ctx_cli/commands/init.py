from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import argument, switch
from ctx_cli.project.handlers import init_project
from ctx_ipc.client import StoreClient
from ctx_runtime.model.convert import Json
from ctx_runtime.workspace.layout import locate


def _run(client: StoreClient, arguments: Arguments) -> Json:
    place = locate(arguments["folder"]) if "folder" in arguments else client.place
    return init_project(place, here="here" in arguments)


command = Command(
    "init",
    _run,
    help="Make the project's store, at the top of its Git repository.",
    example="ctx init",
    section=AGENTS,
    params=[argument("folder", "FOLDER", required=False), switch("--here", "here", "In this very folder.")],
    view="project.views.initialized",
)
