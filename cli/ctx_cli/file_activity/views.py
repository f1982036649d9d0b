"""The text output of `ctx filesystem`, and the line in `ctx status`."""

from typing import Any

from ctx_cli.text_layout import counted, lines


def filesystem(result: Any) -> str:
    if not result["filesystemEventsEnabled"]:
        return "File activity is off."
    return lines("File activity is on.", watcher_line(result) or "Files are watched while the service runs.")


def watcher_line(result: Any) -> str | None:
    watcher = result.get("watcher")
    if not watcher or watcher["mode"] == "off":
        return None
    how = f", by polling: {watcher['reason']}" if watcher["mode"] == "polling" else ""
    return f"Watching {counted(watcher['folders'], 'folder')}{how}."
