from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import repeated, words
from ctx_cli.shared_flags import ABOUT_A_MEMORY, SCOPED, TITLE

command = Remote(
    "decide",
    "decision.add",
    help="Keep a decision, with its reasons and what was rejected.",
    example='ctx decide "Lock in Postgres" --reason "One service fewer" --rejected "Redis locks" --paths src',
    section=MEMORY,
    stdin_fills="text",
    params=[
        words("text"),
        repeated("--reason --because", "reasons", "Why. May be repeated."),
        repeated("--rejected --alternative", "alternatives", "What was turned down. May be repeated."),
        TITLE,
        *SCOPED,
        *ABOUT_A_MEMORY,
    ],
    view="memory.views.record",
)
