"""Capture, the Context Pack, search over turns, and import."""

import json
import random
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.harness import CTX, Bench, command, megabytes, seconds
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from evaluation.planted import as_lines, chatter

_SHORT, _LONG = 300, 30_000
_ROUNDS = 15
_TRANSCRIPT_MEGABYTES = (20, 200)


def run(bench: Bench) -> None:
    _capture(bench)
    _pack(bench)
    _import(bench)


def _capture(bench: Bench) -> None:
    """A turn is three hooks. Each round is timed with capture off, and then on."""
    root = bench.project("capture")

    def turn(number: int) -> None:
        common = {"session_id": "s", "cwd": root, "prompt_id": str(number)}
        call = {"tool_name": "Bash", "tool_use_id": str(number), "tool_input": {"command": "pytest"}}
        for event, payload in (
            ("user-prompt", {"prompt": f"Why does test {number} of the checkout fail? " * 5}),
            ("tool-result", call | {"tool_response": f"tests/test_{number}.py passed\n" * 200}),
            ("turn-end", {"last_assistant_message": f"Test {number} used a stale fixture. " * 20}),
        ):
            command(root, "hook", "claude-code", event, stdin=json.dumps(common | payload).encode())

    with bench.served(root):
        added = []
        for number in range(_ROUNDS):
            taken = []
            for switch in ("disable", "enable"):
                command(root, "capture", switch)
                taken.append(seconds(partial(turn, number)))
            added.append(taken[1] - taken[0])
        bench.report(
            "capture adds to a turn, median", statistics.median(added) / bench.unit(), "B", at_most=3
        )


def _pack(bench: Bench) -> None:
    roots = {length: bench.project(f"turns-{length}") for length in (_SHORT, _LONG)}
    with bench.served(roots[_SHORT]) as short, bench.served(roots[_LONG]) as long:
        for length, root in roots.items():
            _write(path := bench.folder / "turns.jsonl", as_lines("s", islice(_exchanges(), length)))
            command(root, "sessions", "import", str(path))
        tokens = [c.call("pack.compile")["identity"]["tokenEstimate"]["output"] for c in (short, long)]
        bench.report(f"pack at {_SHORT} turns", tokens[0], "tokens", at_most=549)
        bench.report(
            "  of the whole history", 100 * tokens[0] / short.call("session.stats")["tokens"], "%", at_most=3
        )
        bench.report(f"pack at {_LONG:,} turns", tokens[1], "tokens", at_most=549)
        pairs = [[seconds(partial(c.call, "pack.compile")) for c in (short, long)] for _ in range(_ROUNDS)]
        ratio = statistics.median(second / first for first, second in pairs)
        bench.report(f"  its time, against {_SHORT} turns", ratio, "x", at_most=2)
        search = partial(long.call, "search.query", {"query": "timeout handling in billing"})
        bench.report(
            f"search in {_LONG:,} turns, median", statistics.median(bench.in_units([search] * _ROUNDS)), "B"
        )


def _exchanges() -> Iterator[tuple[str, str]]:
    """About 100 tokens a turn."""
    parts = [chatter(random.Random(seed)) for seed in range(4)]
    return ((said[0][0], " ".join(text for _, text in said)) for said in zip(*parts, strict=True))


def _import(bench: Bench) -> None:
    peaks = []
    for size in _TRANSCRIPT_MEGABYTES:
        root, path = bench.project(f"import-{size}"), bench.folder / "transcript.jsonl"
        _write(path, _transcript(size * 10**6))
        with bench.served(root) as client:
            peaks.append(_peaks_of_import(client, path))
    for name, small, large in zip(("the command", "the service"), *peaks, strict=True):
        bench.report(f"peak memory of {name}, importing {_TRANSCRIPT_MEGABYTES[1]} MB", large, "MB")
        bench.report(f"  against {_TRANSCRIPT_MEGABYTES[0]} MB", large / small, "x", at_most=1.25)


def _peaks_of_import(client: StoreClient, path: Path) -> tuple[float, float]:
    arguments, peak = [CTX, "sessions", "import", str(path)], 0.0
    with subprocess.Popen(arguments, cwd=client.layout.root, stdout=subprocess.DEVNULL) as importer:
        while importer.returncode is None:
            try:
                importer.wait(0.2)
            except subprocess.TimeoutExpired:
                with suppress(ValueError):
                    peak = megabytes(importer.pid)
    if importer.returncode:
        raise SystemExit("the import failed")
    return peak, megabytes(control.status(client)["lease"]["pid"])


def _transcript(size: int) -> Iterator[object]:
    """Claude Code's, where most of the bytes are what tools printed."""
    said = _exchanges()
    for number in range(size // 40_000):
        line = {"sessionId": "s", "timestamp": "2026-08-01T09:00:00Z"}
        call = {
            "type": "tool_use",
            "id": f"t{number}",
            "name": "Bash",
            "input": {"command": f"make {number}"},
        }
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{number}",
            "content": (next(said)[1] * 200)[:39_000],
        }
        for role, content in (("user", next(said)[1]), ("assistant", [call]), ("user", [result])):
            yield line | {
                "type": role,
                "uuid": f"{number}-{type(content).__name__}",
                "message": {"content": content},
            }


def _write(path: Path, lines: Iterator[object]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
