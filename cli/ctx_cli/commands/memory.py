from pathlib import Path

from ctx_cli.declare import AGENTS, Arguments, Command, Group
from ctx_ipc.client import StoreClient


def _files(client: StoreClient, _: Arguments) -> object:
    from ctx_cli.hosts.core.machine import Machine
    from ctx_cli.library.instruction_files import instruction_files
    from ctx_runtime.model.convert import to_json

    root, here = Path(client.place.worktree).resolve(), Path(client.place.cwd).resolve()
    return {"files": [to_json(file) for file in instruction_files(Machine.current(), root, here)]}


command = Group(
    "memory",
    Command(
        "files",
        _files,
        help="List the instruction files that agent hosts would load here. None is changed.",
        example="ctx memory files --format text",
        view="library.views.instruction_files",
    ),
    help="Look at the instruction files of agent hosts. For ctx's own Memory, see `ctx memories`.",
    example="ctx memory files",
    section=AGENTS,
)
