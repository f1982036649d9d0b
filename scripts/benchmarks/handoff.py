"""The start of a conversation, with the handoff from a long one that stopped unfinished."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, command
from ctx_runtime.base import clock

_SMALL, _LARGE = 500, 10_000
_CONVERSATIONS, _STEPS = 20, 250
_ERROR = 'Traceback (most recent call last):\n  File "pay.py", line 3, in refund\nKeyError: "id"'


def run(bench: Bench) -> None:
    for files in (_SMALL, _LARGE):
        root = _worked_in(bench, files)
        with bench.served(root) as client:
            command(root, "capture", "enable")
            for number in range(_CONVERSATIONS):
                client.call("turn.import", {"turns": list(_turns(number))})
            taken = _starts(bench, root, 45)
        bench.report(f"session start, {files:,} files", taken, "B", at_most=3)
    taken = _starts(bench, root, 7, CTX_NO_WAKE="1", CTX_HOOK_SECONDS="30")
    bench.report("the same with the service down", taken, "B", at_most=40)


def _worked_in(bench: Bench, files: int) -> str:
    root = bench.project(f"handoff-{files}")
    paths = [Path(root, f"src/package_{number // 10}/module_{number}.py") for number in range(files)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("pass\n")
    git = partial(subprocess.run, cwd=root, check=True, capture_output=True)
    git(["git", "switch", "--create", "work"])
    git(["git", "add", "src"])
    git(["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "commit", "-m", "Begin"])
    for path in paths[:12]:
        path.write_text("changed = True\n")
    return root


def _turns(number: int) -> Iterator[dict[str, object]]:
    said: list[dict[str, object]] = [{"role": "user", "text": f"Make refund {number} idempotent"}]
    for step in range(_STEPS):
        path = f"src/package_0/module_{step % 10}.py"
        said.append({"tool": "Edit", "call": path, "paths": [path]})
        said.append({"tool": "Bash", "call": f"pytest -k case_{step}", "text": _ERROR, "outcome": "failed"})
    start = clock.seconds_after(clock.now(), (number - _CONVERSATIONS - 1) * 1000)
    for place, turn in enumerate(said):
        common = {"session": f"earlier-{number}", "sourceId": str(place), "role": "tool", "branch": "work"}
        yield common | {"at": clock.seconds_after(start, place)} | turn


def _starts(bench: Bench, root: str, count: int, **variables: str) -> float:
    replies = []

    def start(number: int) -> None:
        payload = json.dumps({"session_id": f"new-{number}", "source": "startup"}).encode()
        replies.append(command(root, "hook", "claude-code", "session-start", stdin=payload, **variables))

    taken = bench.in_units(partial(start, number) for number in range(count))
    # A hook that fails is silent, and quick.
    if 2 * sum(b"Last asked" in reply and b"Uncommitted" in reply for reply in replies) <= count:
        raise SystemExit("most starts were not given the whole handoff")
    return statistics.median(taken)
