"""The text output of `ctx open`."""

from typing import Any

from ctx_cli.text_layout import lines


def link(result: Any) -> str:
    lead = "The panel is opening in your browser. If it does not, open" if result["opened"] else "Open"
    return lines(f"{lead} this link, once, within {result['expiresInSeconds'] // 60} minutes:", result["url"])
