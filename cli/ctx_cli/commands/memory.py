from ctx_cli.declare import AGENTS, Command, Group

command = Group(
    "memory",
    Command(
        "files",
        "hosts.instruction_files.list_files",
        help="List the instruction files that agent hosts would load here. None is changed.",
        example="ctx memory files --format text",
        view="library.views.instruction_files",
    ),
    help="Look at the instruction files of agent hosts. For ctx's own Memory, see `ctx memories`.",
    example="ctx memory files",
    section=AGENTS,
)
