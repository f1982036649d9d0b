"""The store, its service and its settings, for people."""

import json
from typing import Any

from ctx_cli.views.layout import age, blocks, counted, lines, section, table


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
        result.get("hasTeamFolder")
        and "team" not in result
        and "Join this repository's team: ctx team connect git",
        result["candidateMemories"] and "Settle the candidates: ctx review",
        result["warnings"] and "Look into the warnings: ctx doctor",
        not result["contexts"] and "Check that your agent is connected: ctx doctor --host",
    )
    off = (feature for feature in result["features"] if not feature["enabled"])
    return blocks(
        lines(f"## {result['projectRoot']}", ", ".join(holdings), _team(result), _watching(result)),
        section("Tasks", (f"{c['title']} [{c['contextId']}], {age(c['updatedAt'])}" for c in active[:10])),
        section("Warnings", result["warnings"]),
        section("Off", (f"{f['name']} ({f['description']}): {f['enableWith']}" for f in off)),
        section("Next", (step for step in steps if step)),
    )


def runtime(result: Any) -> str:
    if not result["running"]:
        why = "The next use wakes it." if result["enabled"] else "It is disabled, until `ctx runtime enable`."
        return f"The service is not running. {why}"
    lease = result["lease"]
    actors = [(name, a["state"], a["restarts"], a["queueDepth"]) for name, a in result["actors"].items()]
    return blocks(
        f"The service is running: version {lease['version']}, pid {lease['pid']}, port {lease['port']}.",
        table([("actor", "state", "restarts", "queued"), *actors]),
        _watching(result),
        section("Warnings", result["warnings"]),
    )


def filesystem(result: Any) -> str:
    if not result["filesystemEventsEnabled"]:
        return "File activity is off."
    return lines("File activity is on.", _watching(result) or "Files are watched while the service runs.")


def settings(result: Any) -> str:
    rows = [(key, json.dumps(value), result["sources"][key]) for key, value in result["settings"].items()]
    return blocks(table([("setting", "value", "from"), *rows]), section("Passed over", result["problems"]))


def _team(result: Any) -> str | None:
    if not (team := result.get("team")):
        return None
    if not (waiting := team["waitingCount"]):
        return f"Sharing with {team['name']}; none of its records wait."
    return (
        f"Sharing with {team['name']}; {waiting:,} of its records wait{'s' * (waiting == 1)}: ctx team status"
    )


def _watching(result: Any) -> str | None:
    watcher = result.get("watcher")
    if not watcher or watcher["mode"] == "off":
        return None
    how = f", by polling: {watcher['reason']}" if watcher["mode"] == "polling" else ""
    return f"Watching {counted(watcher['folders'], 'folder')}{how}."
