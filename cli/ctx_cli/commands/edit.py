import sys
from typing import Any

import asyncclick as click

from ctx_cli.declare import GOVERN, Arguments, Remote, merge_argument
from ctx_cli.flags import argument, prose, text, words
from ctx_cli.shared_flags import EVIDENCE, EXPIRES, FINDABLE, GUARDS, SCOPE_ID, SENSITIVITY, TITLE
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import EditConflict


class _Edit(Remote):
    def send(self, client: StoreClient, arguments: Arguments) -> Any:
        merge_argument(arguments, "text")
        if not arguments["_stdin"] and arguments.keys() <= {"id", "reason", "_stdin"}:
            arguments |= _from_the_editor(client, arguments["id"])
            try:
                return super().send(client, arguments)
            except EditConflict as conflict:
                raise EditConflict(f"{conflict}. Yours was: {arguments['text']!r}") from None
        return super().send(client, arguments)


def _from_the_editor(client: StoreClient, memory_id: str) -> Arguments:
    from ctx_cli.memory.editor import edited

    if not sys.stdin.isatty():
        raise click.UsageError("Say what to change: the new text, or a flag such as --tags.")
    record = client.call("memory.history", {"id": memory_id})["record"]
    return {"text": edited(record.get("statement") or record["attempt"]), "ifRevision": record["revision"]}


command = _Edit(
    "edit",
    "memory.edit",
    help="Change a Memory. With nothing to change given, its text opens in your editor.",
    example='ctx edit ID "Staging resets on Sundays" --reason "The schedule changed"',
    section=GOVERN,
    stdin_fills="text",
    params=[
        argument("id", "ID"),
        words("_text", "[TEXT...]"),
        text("--text", "text", "The new text. It may also be the argument."),
        prose("--failure", "failure", "For a Deadend: why it failed."),
        text("--type", "type", "Another type, such as lesson or rule.", metavar="NAME"),
        TITLE,
        text("--scope", "scope", "Another label, or a narrower scope.", metavar="NAME"),
        SCOPE_ID,
        EVIDENCE,
        *FINDABLE,
        *GUARDS,
        EXPIRES,
        SENSITIVITY,
        prose("--reason", "reason", "Why, for the history."),
        text("--if-revision", "ifRevision", "Refuse if it has changed since this revision.", metavar="HASH"),
    ],
    view="memory.views.record",
)
