"""The text output of `ctx sessions`, `ctx timeline` and `ctx capture`."""

from typing import Any

from ctx_cli.text_layout import age, blocks, bullets, counted, lines, local_time, section, table


def listing(result: Any) -> str:
    sessions = result["sessions"]
    rows = [
        (
            *(s["id"], s["host"] or "-", age(s["lastAt"]), counted(s["turns"], "turn"), s["status"]),
            *([_extraction_progress(s)] if "extraction" in s else []),
            s["title"],
        )
        for s in sessions
    ]
    errors = dict.fromkeys(s.get("extraction", {}).get("error") for s in sessions)
    return blocks(
        table(rows) or "No conversation is stored. See `ctx capture enable` and `ctx sessions import`.",
        section("Extraction", filter(None, errors)),
    )


def page(result: Any) -> str:
    session, first = result["session"], result["offset"] + 1
    shown = f"## Turns {first:,} to {first + len(result['turns']) - 1:,} of {session['turns']:,}"
    return blocks(
        f"{session['id']} ({session['status']}): {session['title']}",
        section("Digest", result.get("digest", "").splitlines()),
        section("Summary", result["summary"]),
        lines(shown, _rows(result["turns"])) if result["turns"] else None,
    )


def timeline(result: Any) -> str:
    return lines(f"## Session {result['session']}", _rows(result["rows"], result["id"]))


def stats(result: Any) -> str:
    window = result["window"]
    biggest = [
        (turn["id"], turn.get("tool", turn["role"]), f"{turn['tokens']:,}") for turn in result["biggest"]
    ]
    return blocks(
        f"{result['session']}: {counted(result['turns'], 'turn')}, about {result['tokens']:,} tokens.",
        _amounts("By role", result["byRole"]),
        _amounts("By tool", result["byTool"]),
        lines("## Biggest turns", table(biggest)),
        f"Room in a window of {window['size']:,}: {window['remaining']:,} tokens, "
        f"or {window['remainingIfCompacted']:,} with the summary in place of the older turns.",
    )


def compacted(result: Any) -> str:
    if result["status"] == "unchanged":
        return "No turn is old enough to compact."
    verb = "Would move" if result["status"] == "planned" else "Moved"
    moved = f"{verb} {counted(result['movedTurns'], 'turn')} to the summary; {result['recentTurns']:,} stay."
    return blocks(moved, section("Summary", result["summary"]))


def deleted(result: Any) -> str:
    return f"Erased {counted(result['turns'], 'turn')} of {result['session']}. The host's copy stays."


def imported(report: Any) -> str:
    if "pendingImports" in report:
        found = counted(report["pendingImports"], "conversation")
        return f"The service imports {found} now, and later ones as they appear. Follow it: ctx status --wait"
    verb = "Would import" if report["dryRun"] else "Imported"
    return report.get("notice") or lines(
        f"{verb} {counted(report['imported'], 'turn')} of {counted(report['sessions'], 'session')} "
        f"from {counted(report['files'], 'file')}; {report['known']:,} were known already.",
        report["queued"] and f"{counted(report['queued'], 'turn')} queued for the service.",
        report["skipped"]
        and f"Skipped {counted(report['skipped'], 'line')} with no turn ({report['torn']} torn).",
        *(f"Not read: {each['file']}: {each['reason']}." for each in report.get("unread", ())),
    )


def capture(status: Any) -> str:
    kept = f"for {status['retentionDays']:g} days" if status["retentionDays"] else "for ever"
    return lines(
        "Capture is on." if status["enabled"] else "Capture is off; `ctx capture enable` turns it on.",
        f"{counted(status['turns'], 'turn')} of {counted(status['sessions'], 'session')} kept {kept}.",
        bullets(f"{host}: {state}" for host, state in status["hosts"].items()),
    )


def _rows(rows: Any, marked: str | None = None) -> str:
    return table(
        [
            (
                row["id"] + "*" * (row["id"] == marked),
                local_time(row["at"]),
                row.get("speaker") or row.get("tool") or row["role"],
                (f"({row['outcome']}) " if "outcome" in row else "") + row["preview"],
            )
            for row in rows
        ]
    )


def _amounts(heading: str, tokens: Any) -> str | None:
    return lines(f"## {heading}", table([(name, f"{n:,}") for name, n in tokens.items()])) if tokens else None


def _extraction_progress(session: Any) -> str:
    """A cell of the list of sessions."""
    state = session["extraction"]
    return f"{state['memories']:,} extracted" if state["state"] == "done" else f"extraction {state['state']}"
