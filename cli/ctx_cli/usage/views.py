"""The usage report as a dashboard, in plain ASCII."""

from typing import Any

from ctx_cli.text_layout import age, blocks, bullets, counted, lines, section, table

_BAR = 30


def dashboard(report: Any) -> str:
    window, assets, reuse = report["window"], report["assets"], report["reuse"]
    memory = [
        (name, *(assets[key][count] for count in ("verified", "candidate", "retired", "created")))
        for name, key in (("Knowledge", "knowledge"), ("Deadends", "deadends"))
    ]
    calls = [
        (
            name,
            o["calls"],
            o["failures"],
            o["durationMs"]["p50"],
            o["durationMs"]["p95"],
            o["estimatedOutputTokens"],
        )
        for name, o in report["operations"]["byOperation"].items()
    ]
    return blocks(
        f"## Usage from {window['from'][:10]} to {window['to'][:10]} (UTC)",
        lines("## Given to models", _given(report["given"])),
        table([("", "verified", "candidate", "retired", "new"), *memory]),
        lines(
            "## Reuse",
            f"Marked as used: {reuse['recordUsedInWindow']} of {reuse['recordUsedTotal']} times in all",
            f"Memories ever used: {reuse['usedVerifiedAssetCount']} of {assets['rawVerifiedAssetCount']}",
        ),
        lines(
            "## Calls",
            table([("", "calls", "failed", "p50 ms", "p95 ms", "tokens"), *calls]) if calls else "None.",
        ),
        lines(f"## Calls by {window['granularity']}", _trend(report["trends"])) if calls else None,
        lines("## Savings", _savings(report)),
        section("Warnings", report["warnings"]),
    )


def summary(result: Any) -> str:
    days = [
        (day, sent["replies"], f"{sent['chars']:,}")
        for day, sent in result["byDay"].items()
        if sent["replies"]
    ]
    return blocks(_given(result["given"]), table([("UTC", "replies", "characters"), *days]) if days else None)


def injections(result: Any) -> str:
    return blocks(*map(_injection, result["injections"])) or "No agent has been given anything yet."


def _injection(given: Any) -> str:
    items = (
        f"[{item['id']}] ({item['why']}) {item['preview'] or 'Since removed.'}" for item in given["items"]
    )
    return lines(
        f"## {given['occasion']}, {age(given['at'])}" + (f": {given['intent']}" if given["intent"] else ""),
        bullets(items) or "No record was given.",
        f"Prompt hash: {given['promptHash']}" if "promptHash" in given else None,
    )


def _given(given: Any) -> str:
    rows = [(name, f"{sent['replies']:,}", f"{sent['chars']:,}") for name, sent in given["byChannel"].items()]
    if not rows:
        return "Nothing."
    return lines(
        table([("", "replies", "characters"), *rows]),
        f"Characters in all: {given['chars']:,}, in {counted(given['conversations'], 'conversation')}",
        f"Memories given: {given['memories']:,}",
        f"Of those, then read in full or said to have helped: {given['memoriesUsed']:,}",
    )


def _trend(trends: Any) -> str:
    first = next(index for index, trend in enumerate(trends) if trend["usageOperations"])
    most = max(trend["usageOperations"] for trend in trends)
    return table(
        [
            (
                trend["periodStart"][:10],
                ("#" * -(-trend["usageOperations"] * _BAR // most)).ljust(_BAR, "."),
                trend["usageOperations"],
                f"{trend['estimatedOutputTokens']:,} tokens, {trend['recordsUsed']} reused",
            )
            for trend in trends[first:]
        ]
    )


def _savings(report: Any) -> str:
    payback = report["payback"]
    handed = f"About {report['investment']['contextOutputTokens']['value']:,} tokens answered those calls."
    if payback["status"] == "no_baseline":
        return f"{handed} No savings are claimed without --baseline-tokens."
    saved = payback["estimatedSavings"]["value"]
    return f"{handed} Against {payback['baselineTokens']:,} a call, about {saved:,} were saved."
