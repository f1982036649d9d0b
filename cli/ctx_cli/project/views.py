"""The text output of `ctx init`, `ctx status`, `ctx runtime` and `ctx config`."""

import json
from typing import Any

from ctx_cli.output import load
from ctx_cli.text_layout import age, blocks, counted, lines, section, table
from ctx_runtime.base.features import FEATURES


def initialized(result: Any) -> str:
    if result["alreadyInitialized"]:
        return lines(f"{result['projectRoot']} already has a store.", result.get("hint"))
    return lines(
        f"Made a store in {result['projectRoot']}.", result.get("hint"), "Next, connect your agent: ctx setup"
    )


def status(result: Any) -> str:
    if not result["initialized"]:
        return f"{result['projectRoot']} has no store. Make one and connect your agent: ctx setup"
    holdings = (
        counted(result["contextCount"], "Context"),
        counted(result["verifiedMemories"], "verified Memory", "verified Memories"),
        counted(result["candidateMemories"], "candidate"),
        counted(result["openNotes"], "open Note"),
    )
    active = [context for context in result["contexts"] if context["status"] == "active"]
    active.sort(key=lambda context: context["updatedAt"], reverse=True)
    steps = (
        not result["migrated"] and "Take this store over from the TypeScript tool: ctx migrate v1 --apply",
        not active and 'Save a task: ctx checkpoint --title "..." --progress "..."',
        *_feature_lines(result, next_steps=True),
        result["candidateMemories"] and "Review the candidates: ctx review",
        result["warnings"] and "Look into the warnings: ctx doctor",
        not result["contexts"] and "Check that your agent is connected: ctx doctor --host",
    )
    off = (feature for feature in result["features"] if not feature["enabled"])
    return blocks(
        lines(f"## {result['projectRoot']}", ", ".join(holdings), *_feature_lines(result)),
        section("Tasks", (f"{c['title']} [{c['contextId']}], {age(c['updatedAt'])}" for c in active[:10])),
        section("Warnings", result["warnings"]),
        section("Off", (f"{f['name']} ({f['description']}): {f['enableWith']}" for f in off)),
        section("Next", (step for step in steps if step)),
    )


def runtime(result: Any) -> str:
    if not result["running"]:
        return str(result["advice"])
    lease = result["lease"]
    actors = [(name, a["state"], a["restarts"], a["queueDepth"]) for name, a in result["actors"].items()]
    return blocks(
        f"The service is running: version {lease['version']}, pid {lease['pid']}, port {lease['port']}.",
        table([("actor", "state", "restarts", "queued"), *actors]),
        *_feature_lines(result),
        section("Warnings", result["warnings"]),
    )


def settings(result: Any) -> str:
    rows = [(key, json.dumps(value), result["sources"][key]) for key, value in result["settings"].items()]
    return blocks(table([("setting", "value", "from"), *rows]), section("Ignored", result["problems"]))


def _feature_lines(result: Any, *, next_steps: bool = False) -> list[str | None]:
    declared = (line for f in FEATURES for line in f.status_lines if line.is_next_step == next_steps)
    return [load(line.view)(result) for line in declared if result.get(line.key)]
