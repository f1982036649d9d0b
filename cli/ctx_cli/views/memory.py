"""Knowledge and Deadends, for people."""

from typing import Any

from ctx_cli.views.layout import blocks, bullets, lines


def line(memory: Any) -> str:
    if "knowledgeId" in memory:
        key, words = memory["knowledgeId"], memory["statement"]
    else:
        key, words = (
            memory["deadendId"],
            " — failed: ".join(filter(None, (memory["attempt"], memory["reason"]))),
        )
    marks = [] if memory["status"] == "verified" else [memory["status"]]
    if doubt := memory.get("reviewNeeded"):
        what = "deleted" if doubt["reason"] == "evidence_deleted" else "changed"
        marks.append(f"may be stale, needs review: {', '.join(doubt['paths'])} {what}")
    if other := memory.get("conflictsWith"):
        marks.append(f"a concurrent edit of {other}")
    return f"[{key}] ({'; '.join(marks)}) {words}" if marks else f"[{key}] {words}"


def record(memory: Any) -> str:
    kind = "knowledge" if "knowledgeId" in memory else "deadend"
    verify = f"Agents get it once it is verified: ctx {kind} verify {memory[kind + 'Id']}"
    return lines(line(memory), ignored(memory), verify if memory["status"] == "candidate" else None)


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
