from ctx_cli.declare import GOVERN, Remote
from ctx_cli.flags import argument

command = Remote(
    "why",
    "decision.why",
    help="Show what a Memory rests on, or the decisions behind a file.",
    example="ctx why src/pay.py",
    section=GOVERN,
    params=[argument("subject", "ID|PATH")],
    view="memory.views.why",
)
