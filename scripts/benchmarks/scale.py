"""Each import, list, status, prune and delete at ten times its usual size, and the panel's views."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import texts
from benchmarks.harness import Bench, command
from ctx_runtime.base import clock

# Of each: Memories, turns and sections of documents.
_USUAL = 2000
_TURNS_IN_A_SESSION, _FILES = 50, 20
_READS = (
    *("status", "memories", "knowledge list", "deadends", "review", "note list", "context list", "pin list"),
    *("activity", "sessions list", "sessions stats", "kb sources", "kb documents --source manual"),
    *("mirror status", "team status", "usage", "doctor", "journal verify", "forget --query file --dry-run"),
)
# What each view of the panel asks for.
_VIEWS = {
    "Overview": [
        ("context.next", {}),
        ("panel.injections", {"limit": 30}),
        ("usage.summary", {"days": 7}),
        ("review.list", {"limit": 3}),
        ("project.status", {}),
        ("session.list", {"limit": 0}),
    ],
    "Task": [("context.list", {"all": True}), ("note.list", {"noContext": True, "limit": 50})],
    "Review": [("review.list", {"limit": 50})],
    "Search": [("search.query", {"query": "file name", "k": 20, "explain": True})],
    "Memories": [("memory.browse", {"limit": 50})],
    "Memories, filtered": [("memory.browse", {"query": "file name", "limit": 50})],
    "Memories, filtered to none": [("memory.browse", {"query": "heronmaple", "limit": 50})],
    "Decisions": [("memory.browse", {"type": "decision", "all": True, "limit": 50})],
    "Why not": [("search.gate", {"query": "Why is the file name wrong?"})],
    "Usage": [("usage.summary", {"days": 30})],
    "Usage, growth and timings": [("usage.report", {"days": 30})],
    "look for changes": [("panel.pulse", {})],
}


def run(bench: Bench) -> None:
    usual, tenfold = (dict(_costs(bench, size)) for size in (_USUAL, _USUAL * 10))
    for name, cost in tenfold.items():
        bench.report(f"{name}: {usual[name]:.0f} B, then {cost:.0f} B", cost / usual[name], "x", at_most=15)
    size = max(bench.sizes)
    with bench.served(bench.stocked(size)) as client:
        for view, calls in _VIEWS.items():
            drawn = bench.in_units([lambda calls=calls: [client.call(*call) for call in calls]] * 5)
            bench.report(f"the panel's {view} at {size:,} Memories", median(drawn), "B", at_most=25)


def _costs(bench: Bench, size: int) -> Iterator[tuple[str, float]]:
    """Whole commands, in B, in a project that the first of them fill."""
    root, folder = bench.project(f"scale-{size}"), bench.folder / f"scale-input-{size}"
    _write_input(folder, size)
    (folder / "export.jsonl").write_bytes(command(bench.stocked(size), "export", CTX_NO_WAKE="1"))

    def cost(name: str, *more: str | Path, times: int = 1) -> tuple[str, float]:
        action = partial(command, root, *name.split(), *map(os.fspath, more))
        return name, median(bench.in_units([action] * times))

    with bench.served(root) as client:
        yield cost("import", folder / "export.jsonl")
        yield cost("sessions import", folder / "turns.jsonl")
        yield cost("kb import", "--source", "manual", "--create-source", "--dir", folder / "manual")
        yield from (cost(name, times=3) for name in _READS)
        yield cost("export")
        yield cost("reindex")
        yield cost("journal compact")
        yield cost("sessions delete", "talk-0")
        memory = client.call("memory.remember", {"text": "The mascot is a purple heron"})
        yield cost("forget", memory["knowledgeId"], "--yes")
        yield cost("kb remove", "--source", "manual")


def _write_input(folder: Path, size: int) -> None:
    (folder / "manual").mkdir(parents=True)
    paragraphs, at = list(texts.memories(size * 3))[size:], clock.now()
    with (folder / "turns.jsonl").open("w") as file:
        for number, text in enumerate(paragraphs[:size]):
            session, role = f"talk-{number // _TURNS_IN_A_SESSION}", ("user", "assistant")[number % 2]
            turn = {"session": session, "id": str(number), "at": at, "role": role, "text": text}
            print(json.dumps(turn), file=file)
    for page in range(_FILES):
        sections = (f"# Part {n}\n\n{text}\n" for n, text in enumerate(paragraphs[size + page :: _FILES]))
        (folder / "manual" / f"page-{page}.md").write_text("\n".join(sections), encoding="utf-8")
