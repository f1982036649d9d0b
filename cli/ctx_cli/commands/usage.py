from ctx_cli.declare import Group, Remote
from ctx_cli.flags import choice, number, text

_EXAMPLE = "ctx usage report --days 7 --format ascii"


def _report(name: str) -> Remote:
    return Remote(
        name,
        "usage.report",
        help="Report what is stored, what models were given, and what they used. Times are UTC.",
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
    )


command = Group(
    "usage",
    _report("report"),
    Remote(
        "summary",
        "usage.summary",
        help="Total what models were given. It is quick in a store of any size.",
        example="ctx usage summary --days 7",
        params=[number("--days", "days", "The length of the window. Default: 30.")],
        view="usage.views.summary",
    ),
    Remote(
        "injections",
        "panel.injections",
        help="List what hooks and the proxy gave, as it read then, newest first.",
        example="ctx usage injections --limit 10",
        params=[number("--limit", "limit", "At most this many. Default: 50.")],
        view="usage.views.injections",
    ),
    default=_report("usage"),
    help="See what ctx has done for the project.",
    example=_EXAMPLE,
)
