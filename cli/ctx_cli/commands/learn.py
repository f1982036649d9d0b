from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import text, words
from ctx_cli.shared_flags import NEW_MEMORY

command = Remote(
    "learn",
    "memory.learn",
    help="Propose something true, as a candidate until it is verified.",
    example='ctx learn "Verify the signature on the raw body" --evidence src/pay.py',
    section=MEMORY,
    stdin_fills="statement",
    params=[
        words("statement"),
        text("--kind --type", "kind", "Any label. Default: fact.", metavar="NAME"),
        *NEW_MEMORY,
    ],
    view="memory.views.record",
)
