"""The MCP reference memory server and ours, on the same records. It needs npm, and installs that server."""

import json
import os
import subprocess
from functools import partial
from statistics import median

from benchmarks import texts
from benchmarks.harness import CTX, Bench, mcp_server

_PACKAGE, _VERSION = "@modelcontextprotocol/server-memory", "2026.8.31"
_CALLS = 30


def run(bench: Bench) -> None:
    folder = bench.folder / "peer"
    quiet = ("--no-audit", "--no-fund", "--loglevel=error")
    install = ["npm", "install", "--prefix", str(folder), *quiet, f"{_PACKAGE}@{_VERSION}"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    theirs = ["node", str(folder / "node_modules" / _PACKAGE / "dist/index.js")]
    # It matches substrings, so only short queries give it anything to do.
    queries, claims = texts.queries(3 * _CALLS)[::3], texts.queries(3 * _CALLS)[2::3]
    for size in bench.sizes:
        entities = (
            _entity(str(number), text) | {"type": "entity"}
            for number, text in enumerate(texts.memories(size))
        )
        (graph := folder / f"{size}.jsonl").write_text("\n".join(map(json.dumps, entities)))
        with mcp_server(theirs, str(folder), os.environ | {"MEMORY_FILE_PATH": str(graph)}) as ask:
            their_search = _median(bench, ask, "search_nodes", [{"query": query} for query in queries])
            writes = [{"entities": [_entity(f"new {number}", claim)]} for number, claim in enumerate(claims)]
            their_write = _median(bench, ask, "create_entities", writes)
        with bench.served(root := bench.stocked(size)), mcp_server([CTX, "agent", "serve"], root) as ask:
            our_search = _median(bench, ask, "context_search", [{"query": query} for query in queries])
            our_write = _median(
                bench, ask, "context_remember", [{"text": f"{claim} anew"} for claim in claims]
            )
        bench.report(f"the reference server's search, against ours, {size:,}", their_search / our_search, "x")
        bench.report(f"its write, against ours, {size:,}", their_write / our_write, "x")


def _entity(name: str, text: str) -> dict[str, object]:
    return {"name": name, "entityType": "fact", "observations": [text]}


def _median(bench: Bench, ask, tool: str, calls: list[dict[str, object]]) -> float:
    return median(bench.in_units(partial(ask, "tools/call", name=tool, arguments=each) for each in calls))
