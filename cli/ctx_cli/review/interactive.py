"""`ctx review --interactive`, which asks for a verdict on each record in the queue."""

import sys
from collections import Counter
from typing import Any

from ctx_cli.output import write
from ctx_cli.review.views import card
from ctx_cli.text_layout import styled
from ctx_ipc.client import StoreClient

_ANSWERS = ("approve", "reject", "skip", "quit")


def walk_queue(client: StoreClient, queue: Any, reason: str | None) -> Any:
    """Questions go to stderr, so stdout stays JSON. Each answer is saved at once; quitting loses none."""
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
