from ctx_cli.declare import AGENTS, Command
from ctx_cli.flags import argument, switch

command = Command(
    "init",
    "project.creation.init",
    help="Make the project's store, at the top of its Git repository.",
    example="ctx init",
    section=AGENTS,
    params=[argument("folder", "FOLDER", required=False), switch("--here", "here", "In this very folder.")],
    view="project.views.initialized",
)
