"""The text output of `ctx review`."""

from typing import Any

from ctx_cli.memory import views as memory
from ctx_cli.tasks import views as task
from ctx_cli.text_layout import blocks, bullets, lines, section

_HEADINGS = {
    "May be stale": ("evidence_changed", "evidence_deleted"),
    "Reported as wrong": ("reported_wrong",),
    "Resting on something retired": ("premise_retired",),
    "Rules that nobody here has approved": ("unapproved_rule",),
    "Concurrent edits": ("conflict",),
    "Candidates": ("candidate",),
}


def outcome(result: Any) -> str:
    if "items" in result:
        return _queue(result)
    if "records" in result:
        verb = {"approve": "Approved", "reject": "Rejected"}.get(result.get("verdict"), "Back as before")
        return lines(f"{verb}:", bullets(map(_line, result["records"])), memory.retired_rules(result))
    return f"Approved {result['approved']}, rejected {result['rejected']}, left {result['left']}."


def card(item: Any) -> str:
    record = item["record"]
    evidence = record.get("supportingEvidence") or record.get("observedEvidence")
    since = record.get("reviewNeeded", {}).get("sinceCommit")
    return lines(
        _line(record),
        f"Evidence: {', '.join(evidence)}" if evidence else None,
        f"Reported: {record['dispute']['reason']}" if record.get("dispute", {}).get("reason") else None,
        f"Supersedes: {', '.join(record['supersedes'])}" if "supersedes" in record else None,
        memory.retired_rules(item),
        *(
            f"Approving it retires: {_line(old)}"
            for old in item.get("retires", ())
            if old.get("kind") != "rule"
        ),
        *(f"It rests on: {_line(premise)}" for premise in item.get("premises", ())),
        "Proposed by an agent."
        if item["reason"] == "candidate" and record.get("source") == "agent"
        else None,
        f"Verified at commit {since[:10]}" if since else None,
        f"The other: {_line(item['other'])}" if "other" in item else None,
    )


def _queue(result: Any) -> str:
    unchecked = result.get("unchecked") and f"{result['unchecked']:,} are still being checked; ask again."
    if not result["total"]:
        return unchecked or "Nothing waits for review."
    more = result["total"] - len(result["items"])
    return blocks(
        *(
            section(heading, (card(item) for item in result["items"] if item["reason"] in reasons))
            for heading, reasons in _HEADINGS.items()
        ),
        f"{more:,} more wait; raise --limit to see them." if more else None,
        unchecked,
        "Decide with `ctx review ID... approve|reject`, or `ctx review --interactive`.",
        'Correct one with `ctx edit ID "TEXT"`.'
        * any("reviewNeeded" in i["record"] for i in result["items"]),
    )


def _line(record: Any) -> str:
    return task.note(record) if "noteId" in record else memory.line(record)
