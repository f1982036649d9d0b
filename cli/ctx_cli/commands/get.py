from ctx_cli.declare import CONTEXT, Remote
from ctx_cli.flags import argument, number

command = Remote(
    "get",
    "search.get",
    help="Show a whole record, by the id that a search or a Manifest gave.",
    example="ctx get ID",
    section=CONTEXT,
    params=[argument("id", "ID"), number("--head", "head", "Only the first N characters of its text.")],
    view="search.views.whole",
)
