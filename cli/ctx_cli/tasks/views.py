"""The text output for the current task, its Notes and its activity."""

from typing import Any

from ctx_cli.memory import views as memory
from ctx_cli.text_layout import (
    age,
    blocks,
    bullets,
    counted,
    lines,
    local_time,
    outline,
    section,
    table,
)
from ctx_runtime.text.notices import describe_drift

LISTS = {
    "pendingTasks": "Pending",
    "risks": "Risks",
    "decisions": "Decisions",
    "completed": "Done",
    "relatedFiles": "Files",
}


def checkpoint(result: Any) -> str:
    task = f"{result['context']['title']} [{result['context']['id']}]"
    outcome = {
        "saved": f"Saved {task}.",
        "no_change": f"Nothing has changed in {task}."
        if result["snapshot"]
        else "There was nothing to save.",
        "rate_limited": f"Kept for {task}. It is too soon for a Snapshot, so it goes into the next one.",
    }
    return lines(outcome[result["status"]], memory.ignored(result))


def resume(result: Any) -> str:
    context, state = result["context"], result["resumeSummary"]
    if context is None:
        return "No task has been saved here yet. Start one with `ctx checkpoint --title ... --progress ...`."
    branch = f" on {context['branch']}" if context["branch"] else ""
    moved = describe_drift(result["drift"])
    unsaved = result.get("unsavedCheckpoint") or context.get("unsavedCheckpoint")
    return blocks(
        lines(
            f"## {' '.join(context['title'].split())}",
            f"{context['id']}, saved {age(context['updatedAt'])}{branch}",
            "It is from another branch." if context.get("fromOtherBranch") else None,
            moved and f"Since then: {moved}.",
        ),
        state["progressSummary"],
        section("Last error", filter(None, [state["lastError"]])),
        *(section(heading, state[key]) for key, heading in LISTS.items()),
        unsaved and f"## Later, not yet saved\n{outline({k: v for k, v in unsaved.items() if v})}",
    )


def orientation(result: Any) -> str:
    return blocks(
        section("The user's rules", map(memory.line, result.get("rules", ()))),
        resume(result),
        section("Open notes", (f"{note['kind']}: {note['message']}" for note in result["notes"])),
        section("Knowledge", (memory.line(hit["knowledge"]) for hit in result["knowledge"]["hits"])),
        section("Deadends", (memory.line(hit["deadend"]) for hit in result["deadends"]["hits"])),
        "There is more; raise --max-chars or the limits to see it." if result["truncated"] else None,
    )


def text(manifest: Any) -> str:
    return str(manifest["text"] or "Nothing to hand over.")


def expansion(result: Any) -> str:
    return outline(result["content"]) if result["content"] else str(result["text"])


def note(record: Any) -> str:
    state = "absorbed" if record["absorbedBySnapshotId"] else record["status"]
    heading = f"[{record['noteId']}] {record['kind']}, {state}, {age(record['createdAt'])}"
    return lines(f"{heading}: {record['message']}", memory.ignored(record))


def notes(records: Any) -> str:
    return bullets(map(note, records)) or "No Notes."


def activity(result: Any) -> str:
    rows = [(local_time(item["occurredAt"]), item["type"], _happened(item)) for item in result["items"]]
    return table(rows) or "Nothing yet."


def _happened(item: Any) -> str:
    if item["type"] == "files":
        named = [f"{change['kind']} {change['path']}" for change in item["changes"][:5]]
        more = item["pathCount"] - len(named)
        return ", ".join(named + ([f"and {counted(more, 'other')}"] if more else []))
    if item["type"] == "git":
        head = item["after"]
        return f"{item['cause']}: {head['branch'] or 'detached'} at {(head['commit'] or 'no commit')[:10]}"
    return str(item.get("message", item.get("title")))
