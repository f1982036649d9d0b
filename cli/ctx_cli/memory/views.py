"""The text output for Knowledge, Deadends, pins and the profile."""

from typing import Any

from ctx_cli.text_layout import blocks, bullets, lines, local_time
from ctx_runtime.text.notices import changed_lines, describe_anchor, describe_staleness

_RELATIONS = {"near_match": "Close to", "contradiction": "May contradict"}
_LINKS = {
    ("rests_on", True): "rests on ",
    ("rests_on", False): "supports ",
    ("supersedes", True): "supersedes ",
    ("supersedes", False): "superseded by ",
}


def line(memory: Any) -> str:
    if "knowledgeId" in memory:
        key, words = memory["knowledgeId"], memory["statement"]
    else:
        key, words = (
            memory["deadendId"],
            " — failed: ".join(filter(None, (memory["attempt"], memory["reason"]))),
        )
    labels = [memory["kind"]] if memory.get("kind") in ("rule", "intent", "decision") else []
    if memory["status"] != "verified":
        labels.append(memory.get("retiredAs") or memory["status"])
    if "scopeId" in memory or memory["scope"] != "project":
        labels.append(" ".join(filter(None, (memory["scope"], memory.get("scopeId")))))
    if memory.get("sensitivity", "normal") != "normal":
        labels.append(memory["sensitivity"])
    if memory.get("trust") == "low":
        labels.append("untrusted source")
    if "expiresAt" in memory and memory["status"] == "verified":
        labels.append(f"until {local_time(memory['expiresAt'])}")
    if staleness := memory.get("reviewNeeded"):
        labels.append(describe_staleness(staleness))
    if author := memory.get("fromTeam", {}).get("author"):
        labels.append(f"from {author}")
    if other := memory.get("conflictsWith"):
        labels.append(f"a concurrent edit of {other}")
    words = lines(
        f"{memory['title']}: {words}" if "title" in memory else words,
        *(f"because: {reason}" for reason in memory.get("reasons", ())),
        *(f"rejected: {alternative}" for alternative in memory.get("alternatives", ())),
        f"on: {', '.join(memory['triggers'])}" if "triggers" in memory else None,
        *changed_lines(staleness),
        *(f"guard: {guard.replace(':', ' ', 1)}" for guard in memory.get("guards", ())),
    )
    return f"[{key}] ({'; '.join(labels)}) {words}" if labels else f"[{key}] {words}"


def record(memory: Any) -> str:
    kind = "knowledge" if "knowledgeId" in memory else "deadend"
    verify = f"Agents get it once it is verified: ctx {kind} verify {memory[kind + 'Id']}"
    return lines(
        line(memory),
        "That was known already, and is reinforced." if memory.get("outcome") == "reinforced" else None,
        retired_rules(memory),
        similar(memory),
        f"To make them one: ctx knowledge merge {memory[kind + 'Id']} ID" if "similar" in memory else None,
        f"Anchored to {', '.join(map(describe_anchor, memory['anchors']))}" if "anchors" in memory else None,
        *(
            f"Several definitions are named {name}; say which with --evidence."
            for name in memory.get("ambiguous", ())
        ),
        ignored(memory),
        f"Warning: {memory['warning']}" if "warning" in memory else None,
        verify if memory["status"] == "candidate" else None,
    )


def similar(memory: Any) -> str:
    return lines(*(f"{_RELATIONS[s['relation']]} [{s['id']}] {s['text']}" for s in memory.get("similar", ())))


def retired_rules(result: Any) -> str:
    """For a record, an item of the review queue, or the outcome of a review."""
    is_done = result.get("status") == "verified" or "verdict" in result
    lead = "That retired the rule" if is_done else "Approving this retires the rule"
    return lines(*(f"{lead}: {text}" for text in result.get("retiresRules", ())))


def page(result: Any) -> str:
    inactive = ", ".join(result.get("unapproved", ()))
    return blocks(
        records(result["memories"]),
        inactive and f"Not active until approved in `ctx review`: {inactive}",
        "There are more; see --limit and --offset." * result["more"],
    )


def recalled(result: Any) -> str:
    def hit(found: Any) -> str:
        said = (f"> [{t['id']}] {t['role']}: {' '.join(t['text'].split())}" for t in found["turns"])
        return lines(line(found["record"]), *said)

    return blocks(bullets(map(hit, result["hits"])) or "Nothing matches.", result.get("notice"))


def history(result: Any) -> str:
    def entry(change: Any) -> str:
        who = " ".join(filter(None, change["by"].values()))
        why = f": {change['reason']}" if change["reason"] else ""
        return lines(
            f"{local_time(change['at'])}  {change['action']}, by {who}{why}",
            *(_difference(key, sides) for key, sides in change["changes"].items() if key != "approval"),
        )

    return blocks(line(result["record"]), bullets(map(entry, result["entries"])))


def why(result: Any) -> str:
    nodes, told = {node["id"]: node for node in result["nodes"]}, set()

    def tree(key: str, lead: str = "") -> str:
        if key in told or "record" not in nodes[key]:
            return f"{lead}[{key}] ({'see above' if key in told else 'forgotten'})"
        told.add(key)
        branches = []
        for outward in (True, False):
            for link in result["links"]:
                near, far = (link["from"], link["to"]) if outward else (link["to"], link["from"])
                if near == key and (outward or far not in told):
                    branches.append(tree(far, _LINKS[link["relation"], outward]))
        return lines(lead + line(nodes[key]["record"]), bullets(branches))

    return (
        blocks(*map(tree, result["roots"])) or "No decision is about that path; keep one with `ctx decide`."
    )


def judged(result: Any) -> str:
    if not result["recorded"]:
        return "That was said before."
    return {
        "helped": "Recorded.",
        "wrong": "It now waits in `ctx review`.",
        "irrelevant": "It will not be given with prompts like that one.",
    }[result["verdict"]]


def _difference(key: str, sides: Any) -> str:
    was, now = (", ".join(map(str, v)) if isinstance(v, list) else v for v in (sides["from"], sides["to"]))
    return f"{key}: {now}" if was is None else f"{key}: {was} -> {'none' if now is None else now}"


def records(memories: Any) -> str:
    return bullets(map(line, memories)) or "None. Candidates are listed with --all."


def discovered(result: Any) -> str:
    more = result["total"] - len(result["hits"])
    found = bullets(line(hit["knowledge"]) for hit in result["hits"]) or "Nothing matches."
    return blocks(found, f"{more} more match; raise --limit to see them." if more else None)


def used(result: Any) -> str:
    return "Recorded." if result["recorded"] else "That event was recorded before."


def ignored(result: Any) -> str | None:
    paths = result.get("ignoredFiles")
    return f"Left out, as ignored or protected: {', '.join(paths)}" if paths else None


def profile(result: Any) -> str:
    return blocks(f"## {result['path']}", result["text"] or "Nothing yet. `ctx profile set` writes it.")


def pin(record: Any) -> str:
    verb = "Pinned" if record["status"] == "verified" else "Unpinned"
    warning = record.get("warning")
    return lines(
        f"{verb} [{record['knowledgeId']}] {record['statement']}", warning and f"Warning: {warning}."
    )


def pins(records: Any) -> str:
    return (
        bullets(f"[{record['knowledgeId']}] {record['statement']}" for record in records)
        or "Nothing is pinned."
    )
