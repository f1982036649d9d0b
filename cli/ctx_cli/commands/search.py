import asyncclick as click

from ctx_cli.declare import CONTEXT, Arguments, Remote, flag_for
from ctx_cli.flags import choice, items, number, switch, text, words


class SearchCommand(Remote):
    """With `--why-not` the question goes to the gate, which takes a text and a session and nothing else."""

    def operation_for(self, arguments: Arguments) -> str:
        if not arguments.pop("_whyNot", False):
            return self.operation
        if others := sorted(arguments.keys() - {"query", "session"}):
            raise click.UsageError(
                f"--why-not shows what a hook gives, which {flag_for(others[0])} cannot change."
            )
        return "search.gate"


command = SearchCommand(
    "search",
    "search.query",
    help="Find verified Memory, past conversations and documents.",
    example='ctx search "why did we drop redis locks" --k 5\nctx search --why-not "fix the webhook test"',
    section=CONTEXT,
    stdin_fills="query",
    params=[
        words("query", "QUERY..."),
        number("--k --limit", "k", "How many hits. Default: 10."),
        choice(
            "--kind",
            "kind",
            "Default: all.",
            ("all", "memory", "knowledge", "deadend", "turn", "digest", "document"),
        ),
        text("--session", "session", "Only this conversation's turns.", metavar="current|all|ID"),
        text("--since", "since", "Only from then on: 7d, yesterday, or a UTC date or time.", metavar="TIME"),
        text("--until", "until", "Only up to then; a date runs to its end.", metavar="TIME"),
        choice(
            "--mode",
            "mode",
            "Default: fallback, the best that is ready. legacy is a plain substring scan.",
            ("lexical", "vector", "hybrid", "fallback", "legacy"),
        ),
        switch("--explain", "explain", "Say why each hit ranked where it did."),
        switch(
            "--why-not",
            "_whyNot",
            "Show what the prompt hook would give for this text, and why not the rest. --session names the "
            "conversation.",
        ),
        items("--paths", "paths", "Rank Memory about these files higher."),
    ],
    view="search.views.hits",
)
