from ctx_cli.declare import MEMORY, Command, Group
from ctx_cli.flags import switch, words

_SHOW = Command(
    "show",
    "memory.profile.show",
    help="Show USER.md, and where it is.",
    example="ctx profile show",
    view="memory.views.profile",
)

command = Group(
    "profile",
    _SHOW,
    Command(
        "set",
        "memory.profile.set_text",
        help="Replace USER.md, or add to it.",
        example='ctx profile set "I prefer short answers, in British English" --append',
        params=[
            words("text"),
            switch("--stdin", "stdin", "Read the text from stdin."),
            switch("--append", "append", "Keep what is there."),
        ],
        view="memory.views.profile",
    ),
    help="Say what every conversation is told about you. It is your USER.md.",
    example="ctx profile show",
    section=MEMORY,
)
