"""The text output of `ctx model`."""

from typing import Any

from ctx_cli.text_layout import counted, lines


def model(result: Any) -> str:
    if not result["installed"]:
        return "No embedding model is installed, so search goes by keywords. Add one: ctx model install"
    card, waiting = result["model"], result.get("pendingEmbeddings")
    return lines(
        result.get("notice"),
        f"{card['name']} ({card['width']} dimensions), at {card['location']}, is {result['state']}.",
        result["problem"],
        None if result["enabled"] else "Semantic recall is off: ctx config set semantic.enabled true",
        waiting
        and f"{counted(waiting, 'record')} here still to embed; `ctx reindex --vectors` waits for that.",
    )
