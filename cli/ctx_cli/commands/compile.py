from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import argument
from ctx_cli.shared_flags import COMPILE, MAX_CHARS

command = Remote(
    "compile",
    "manifest.compile",
    help="Compile one text for a model, in a budget, with every source.",
    example='ctx compile "signature" --max-chars 2000',
    section=CONTEXT,
    params=[argument("query", "QUERY", required=False), MAX_CHARS, *COMPILE],
    view="tasks.views.text",
)
