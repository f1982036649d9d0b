import os

from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import argument, switch
from ctx_ipc.client import StoreClient
from ctx_runtime.base.system import replace_file
from ctx_runtime.model.convert import Json
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.home import register_project
from ctx_runtime.store.journal.backup import earlier_backups
from ctx_runtime.workspace.layout import Layout, Place, locate
from ctx_runtime.workspace.path_rules import DEFAULT_CONTEXTIGNORE


def init_project(place: Place, *, here: bool = False) -> Json:
    layout = Layout(place.cwd) if here else place.layout
    created = initialize(layout)
    register_project(layout.root)
    rules = os.path.join(place.cwd if here else place.worktree, ".contextignored")
    if created and not os.path.lexists(rules):
        replace_file(rules, [DEFAULT_CONTEXTIGNORE.encode()])
    result = {"projectRoot": layout.root, "alreadyInitialized": not created}
    if earlier_backups(layout):
        result["hint"] = "an earlier store at this path left a backup; `ctx restore` brings it back"
    return result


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
    view="project.initialized",
)
