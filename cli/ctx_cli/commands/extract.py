from ctx_cli.declare import MEMORY, Command
from ctx_cli.flags import text

command = Command(
    "extract",
    "extraction.handlers.extract",
    help="Have the language model propose Memory from a session, now.\n\n"
    "It reads the turns that it has not read yet, and those on which it failed. See `ctx llm set`.",
    example="ctx extract --session current",
    params=[text("--session", "session", "An id, its start, or `current` (the default).", metavar="ID")],
    view="extraction.views.report",
    fails=lambda report: report["status"] == "failed",
    section=MEMORY,
)
