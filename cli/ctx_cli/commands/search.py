from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import choice, items, number, switch, text, words

command = Remote(
    "search",
    "search.query",
    help="Find verified Memory and stored turns, by words or by meaning.",
    example='ctx search "why did we drop redis locks" --k 5',
    section=CONTEXT,
    stdin_fills="query",
    params=[
        words("query", "QUERY..."),
        number("--k --limit", "k", "How many hits. Default: 10."),
        choice("--kind", "kind", "Default: all.", ("all", "memory", "knowledge", "deadend", "turn")),
        text("--session", "session", "Only this conversation's turns.", metavar="current|all|ID"),
        text("--since", "since", "Only what was said or learned from then on.", metavar="TIME"),
        text("--until", "until", "Only up to then; a date runs to its end.", metavar="TIME"),
        choice(
            "--mode",
            "mode",
            "Default: fallback, the best that is ready. legacy is a plain substring scan.",
            ("lexical", "vector", "hybrid", "fallback", "legacy"),
        ),
        switch("--explain", "explain", "Say why each hit ranked where it did."),
        items("--paths", "paths", "Rank Memory about these files higher."),
    ],
    view="search.views.hits",
)
