from ctx_cli.declare import Group, Remote
from ctx_cli.flags import choice, number, text

_EXAMPLE = "ctx usage report --days 7 --format ascii"

command = Group(
    "usage",
    Remote(
        "report",
        "usage.report",
        help="Report what is stored, what was reused and what it cost. Times are UTC.",
        example=_EXAMPLE,
        params=[
            text("--since", "since", "The start of the window.", metavar="TIME"),
            text("--until", "until", "Its end, exclusive. Default: now.", metavar="TIME"),
            number("--days", "days", "Its length, if there is no --since. Default: 30."),
            text("--month", "month", "One calendar month.", metavar="YYYY-MM"),
            choice(
                "--granularity",
                "granularity",
                "Default: day, or week with --month.",
                ("day", "week", "month"),
            ),
            number("--baseline-tokens", "baselineTokens", "What one call's context costs you without ctx."),
            choice(
                "--baseline-source",
                "baselineSource",
                "Where that figure is from.",
                ("manual", "recorded-control"),
            ),
        ],
        formats=("json", "ascii", "text"),
        view="usage.views.dashboard",
    ),
    help="See what ctx has done for the project.",
    example=_EXAMPLE,
)
