"""Create a project's store, for `ctx init`, `ctx setup` and `ctx restore`."""

import os

from ctx_cli.declare import Arguments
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


def init(client: StoreClient, arguments: Arguments) -> Json:
    place = locate(arguments["folder"]) if "folder" in arguments else client.place
    return init_project(place, here="here" in arguments)
