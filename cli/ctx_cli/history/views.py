"""The import's line in `ctx status`."""

from typing import Any


def pending_line(status: Any) -> str:
    return f"Importing history: {status['pendingImports']:,} to go. Follow it: ctx status --wait"
