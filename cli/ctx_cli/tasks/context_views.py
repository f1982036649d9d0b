"""The text output of `ctx context`."""

from typing import Any

from ctx_cli.tasks import views as task
from ctx_cli.text_layout import age, blocks, lines, section, table

_FIELDS = {"progressSummary": "Progress", "lastError": "Last error", **task.LISTS}
_ENDINGS = {"merged": "merged", "deleted": "branch deleted"}


def listed(result: Any) -> str:
    rows = [
        (
            "*" if context["id"] == result["currentId"] else "",
            context["id"],
            _ENDINGS.get(result.get("ended", {}).get(context["id"]), context["status"]),
            context["branch"] or "-",
            age(context["updatedAt"]),
            context["title"],
        )
        for context in result["contexts"]
    ]
    return table(rows) or "No tasks. Finished ones are listed with --all."


def shown(result: Any) -> str:
    return blocks(
        task.resume(result | {"resumeSummary": result["state"]}),
        section("Open notes", map(task.note, result["notes"])),
        section("Snapshots", map(_snapshot, result["snapshots"])),
    )


def used(context: Any) -> str:
    return f"Now on {context['title']} [{context['id']}]."


def done(context: Any) -> str:
    return f"Archived {context['title']}. To reopen it: ctx context use {context['id']}"


def difference(result: Any) -> str:
    start = _snapshot(result["from"]) if result["from"] else "nothing"
    return blocks(
        f"From {start}\nto   {_snapshot(result['to'])}",
        blocks(*map(_change, result["changes"])) or "They hold the same State.",
    )


def _change(change: Any) -> str:
    removed, added = change.get("removed", [change["before"]]), change.get("added", [change["after"]])
    marked = [
        sign + text.replace("\n", f"\n{sign}")
        for sign, texts in (("- ", removed), ("+ ", added))
        for text in filter(None, texts)
    ]
    return lines(f"## {_FIELDS[change['field']]}", *(marked or ["Reordered."]))


def _snapshot(snapshot: Any) -> str:
    commit = f" at {snapshot['commit'][:10]}" if snapshot["commit"] else ""
    return f"{snapshot['snapshotId']}, {age(snapshot['createdAt'])}{commit}"


def next_start(result: Any) -> str:
    return str(result["text"]) or "It would be given nothing."
