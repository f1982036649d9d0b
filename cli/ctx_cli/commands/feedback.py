from ctx_cli.declare import GOVERN, Group, Remote
from ctx_cli.flags import argument, text

_EXAMPLE = "ctx feedback use knowledge ID --event-id e1"

command = Group(
    "feedback",
    Remote(
        "use",
        "memory.use",
        help="Say that a Memory helped, which lifts its rank.",
        example=_EXAMPLE,
        params=[
            argument("kind", "knowledge|deadend"),
            argument("id", "ID"),
            text(
                "--event-id", "eventId", "Any id of yours. One id counts once.", metavar="ID", required=True
            ),
        ],
        view="memory.views.used",
    ),
    *(
        Remote(
            verdict,
            "memory.feedback",
            fixed={"verdict": verdict},
            help=help,
            example=f"ctx feedback {verdict} ID{reason}",
            params=[
                argument("id", "ID"),
                *([text("--reason", "reason", "What is wrong.")] if reason else []),
            ],
            view="memory.views.judged",
        )
        for verdict, help, reason in (
            ("helped", "Say that a Memory helped. One conversation counts once.", ""),
            ("wrong", "Say that a Memory is wrong, which sends it to review.", ' --reason "It is 5433 now"'),
        )
    ),
    help="Say that a Memory helped, or that it is wrong.",
    example='ctx feedback helped ID\nctx feedback wrong ID --reason "It is 5433 now"',
    section=GOVERN,
)
