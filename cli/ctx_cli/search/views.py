"""The text output for search hits and whole records."""

from typing import Any

from ctx_cli.text_layout import blocks, bullets, lines, local_day, outline

_FEATURES_SHOWN = 3
_VERDICTS = {
    "passed": "given",
    "triggered": "given by its trigger",
    "below_threshold": "below the threshold",
    "turned_down": "turned down by feedback on a prompt like this",
    "already_given": "already given in this conversation",
    "loaded_by_host": "the host loads this file itself",
    "title_only": "only a heading, or a commit's subject",
    "weak_for_a_commit": "a commit message needs a probability of 0.5",
    "not_in_worktree": "the file in this worktree does not say that",
    "other_subject": "shares at most one word of the prompt's subject",
    "no_outcome": "that conversation gave no answer and changed nothing",
    "near_duplicate": "repeats a better one",
    "not_triggered": "a reminder, which only its trigger brings",
    "other_branch": "holds on another branch",
    "go_ahead": "the prompt only tells the agent to go on",
    "recall_is_manual": "recall.mode is manual",
}


def hits(result: Any) -> str:
    if "candidates" in result:
        return _gate_report(result)
    notice = result.get("notice")
    found = bullets(map(_hit, result["hits"])) or "Nothing matches."
    return blocks(found, notice and f"Note: {notice}.")


def whole(result: Any) -> str:
    record = result.get("record")
    return blocks(f"## {result['kind']} {result['id']}", result["text"], record and outline(record))


def _gate_report(report: Any) -> str:
    return blocks(
        f"The hook would give:\n{report['text']}" if report["text"] else "The hook would give nothing.",
        f"Nothing is recalled: {_verdict(report['blocked'])}." if "blocked" in report else None,
        f"The gate is {report['gate']}: a candidate needs a probability of {report['threshold']:.0%}.",
        bullets(map(_candidate, report["candidates"])) or "Nothing in the store is near this text.",
    )


def _candidate(candidate: Any) -> str:
    strongest = candidate["features"][:_FEATURES_SHOWN]
    return lines(
        f"[{candidate['id']}] {candidate['probability']:.0%}, {_verdict(candidate['reason'])}",
        candidate.get("preview"),
        *(f"{feature['effect']:+.1f} {feature['description']}" for feature in strongest),
    )


def _verdict(reason: str) -> str:
    return _VERDICTS.get(reason, reason.replace("_", " "))


def _hit(hit: Any) -> str:
    stale = "(may be stale) " if "reviewNeeded" in hit else ""
    why = f"{hit['score']:.2f}: {hit['explain']['why']}" if "explain" in hit else None
    return lines(f"[{hit['id']}] {stale}{_origin(hit)}{hit['preview']}", why)


def _origin(hit: Any) -> str:
    if hit["kind"] == "turn":
        return f"{local_day(hit['at'])} {hit.get('speaker', hit['role'])}: "
    if hit["kind"] == "digest":
        return f"{local_day(hit['at'])} {hit.get('host', 'conversation')} {hit['session'][:8]}: "
    return f"{hit['document']}:{hit['firstLine']}: " if hit["kind"] == "document" else ""
