from typing import Any

from ctx_cli.commands._lifecycle import listing, transitions
from ctx_cli.declare import MEMORY, Arguments, Group, Remote, merge_argument
from ctx_cli.flags import argument, prose, text
from ctx_cli.shared_flags import NEW_MEMORY
from ctx_ipc.client import StoreClient

_EXAMPLE = 'ctx deadend --attempt "Parse first, verify after" --reason "key order changes"'


class _Add(Remote):
    def send(self, client: StoreClient, arguments: Arguments) -> Any:
        merge_argument(arguments, "attempt")
        return super().send(client, arguments)


command = Group(
    "deadend",
    listing("deadend list", "deadend", "List Deadends, as `ctx deadends` does."),
    *transitions("deadend", "obsolete"),
    default=_Add(
        "deadend",
        "memory.deadend",
        help="Keep an attempt that failed.",
        example=_EXAMPLE,
        stdin_fills="attempt",
        params=[
            argument("_attempt", "ATTEMPT", required=False),
            text("--attempt", "attempt", "What was tried. It may also be the argument."),
            prose("--reason -m", "reason", "Why it failed."),
            *NEW_MEMORY,
        ],
        view="memory.views.record",
    ),
    help="Keep an attempt that failed, or verify and retire one.",
    example=f"{_EXAMPLE}\nctx deadend verify ID",
    section=MEMORY,
)
