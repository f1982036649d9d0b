import os
from typing import Any

import asyncclick as click

from ctx_cli.declare import GOVERN, Arguments, Command
from ctx_cli.flags import choice, number, prose, switch, text, words
from ctx_cli.shared_flags import HOLDING
from ctx_ipc.client import StoreClient

_VERDICTS = ("approve", "reject", "undo")


def _review(client: StoreClient, arguments: Arguments) -> Any:
    named = arguments.pop("named", "").split()
    interactive = arguments.pop("interactive", False)
    if not named:
        reason = arguments.pop("reason", None)
        if reason and not interactive:
            raise click.UsageError("--reason goes with `ID... reject`.")
        if interactive and os.isatty(0):
            client.speak_for_the_user()
        queue = client.call("review.list", arguments)
        if not interactive:
            return queue
        from ctx_cli.review.interactive import walk_queue

        return walk_queue(client, queue, reason)
    verdicts = {word.lower() for word in named if word.lower() in _VERDICTS}
    if len(verdicts) != 1 or interactive or arguments.keys() - {"reason"}:
        raise click.UsageError("Give the ids and then approve, reject or undo, with no flag but --reason.")
    ids = [word for word in named if word.lower() not in verdicts]
    if "undo" in verdicts:
        return client.call("review.undo", arguments | {"ids": ids})
    return client.call("review.settle", arguments | {"ids": ids, "verdict": verdicts.pop()})


command = Command(
    "review",
    _review,
    help="Approve or reject candidates, and Memory that may be stale. With no id, list them.",
    example="ctx review --format text\nctx review ID ID approve\n"
    'ctx review ID reject --reason "Not so"\nctx review ID undo',
    section=GOVERN,
    params=[
        words("named", "[ID... approve|reject|undo]"),
        prose("--reason", "reason", "Why they are rejected."),
        switch("--interactive -i", "interactive", "Walk the queue, and ask about each."),
        HOLDING,
        text("--type", "type", "Only this type, such as rule or deadend.", metavar="NAME"),
        choice(
            "--waiting-as",
            "waitingAs",
            "Only those that wait for this reason.",
            ("stale", "unapproved_rule", "conflict", "candidate"),
        ),
        number("--limit", "limit", "At most this many. Default: 100."),
    ],
    view="review.views.outcome",
)
