from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import words
from ctx_cli.shared_flags import FINDABLE, SCOPED, TITLE

command = Remote(
    "save",
    "memory.remember",
    help="Keep a text as a fact: the short form of `remember`.",
    example='ctx save "Refunds take five working days" --title Refunds',
    section=MEMORY,
    stdin_fills="text",
    params=[words("text"), TITLE, *SCOPED, *FINDABLE],
    view="memory.views.record",
)
