import sys
from collections import Counter
from typing import Any

import asyncclick as click

from ctx_cli.declare import GOVERN, Arguments, Command
from ctx_cli.flags import number, switch, text, words
from ctx_cli.output import write
from ctx_ipc.client import StoreClient

_VERDICTS = ("approve", "reject")
_ANSWERS = (*_VERDICTS, "skip", "quit")


def _review(client: StoreClient, arguments: Arguments) -> Any:
    named = arguments.pop("named", "").split()
    interactive = arguments.pop("interactive", False)
    if not named:
        reason = arguments.pop("reason", None)
        if reason and not interactive:
            raise click.UsageError("--reason goes with `ID... reject`.")
        queue = client.call("review.list", arguments)
        return _walk(client, queue, reason) if interactive else queue
    verdicts = {word for word in named if word in _VERDICTS}
    if len(verdicts) != 1 or interactive or "limit" in arguments:
        raise click.UsageError("Give the ids and then either approve or reject, with no flag but --reason.")
    ids = [word for word in named if word not in verdicts]
    return client.call("review.settle", arguments | {"ids": ids, "verdict": verdicts.pop()})


def _walk(client: StoreClient, queue: Any, reason: str | None) -> Any:
    """Questions go to stderr, so stdout stays JSON. Each answer is saved at once; quitting loses none."""
    from ctx_cli.review.views import card
    from ctx_cli.text_layout import styled

    given = Counter[str]()
    for place, item in enumerate(queue["items"], 1):
        write(styled(f"\n## {place} of {queue['total']}\n{card(item)}", sys.stderr), sys.stderr)
        answer, why = _ask()
        if answer == "quit":
            break
        if answer != "skip":
            client.call("review.settle", {"ids": [item["id"]], "verdict": answer, "reason": why or reason})
            given[answer] += 1
    return {"approved": given["approve"], "rejected": given["reject"], "left": queue["total"] - given.total()}


def _ask() -> tuple[str, str]:
    while True:
        print("[a]pprove, [r]eject [why], [s]kip, [q]uit? ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
        if not line:
            return "quit", ""
        word, _, why = (line.strip() or "skip").partition(" ")
        for answer in _ANSWERS:
            if answer.startswith(word.lower()):
                return answer, why


command = Command(
    "review",
    _review,
    help="Approve or reject candidates, and Memory that may be stale. With no id, list them.",
    example='ctx review --format text\nctx review ID ID approve\nctx review ID reject --reason "Not so"',
    section=GOVERN,
    params=[
        words("named", "[ID... approve|reject]"),
        text("--reason", "reason", "Why they are rejected."),
        switch("--interactive -i", "interactive", "Walk the queue, and ask about each."),
        number("--limit", "limit", "At most this many. Default: 100."),
    ],
    view="review.views.outcome",
)
