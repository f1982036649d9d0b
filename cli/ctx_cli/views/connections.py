"""Agents that are connected to the proxy, for people."""

from typing import Any

from ctx_cli.views.layout import blocks, section


def connection(result: Any) -> str:
    return blocks(
        f"{result['agent']}: {result['address']} -> {result['upstream']}",
        _outcome(result),
        section("Warning", result["warnings"]),
        section("Still up to you", result["next"]) if result["applied"] else None,
    )


def disconnection(result: Any) -> str:
    if not result["wasConnected"]:
        return f"{result['agent']} is not connected."
    return blocks(f"{result['agent']} is disconnected." if result["applied"] else None, _outcome(result))


def _outcome(result: Any) -> str:
    if not result["applied"]:
        diffs = (change["diff"] for change in result["changes"])
        return blocks(*diffs, "Nothing was written. Add --apply to do this.")
    return blocks(
        section("Changed", result["targetFiles"]),
        result["backup"] and f"The old file is in {result['backup']}.",
    )
