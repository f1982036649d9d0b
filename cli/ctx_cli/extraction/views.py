"""The text output of `ctx llm` and `ctx extract`."""

from typing import Any

from ctx_cli.text_layout import bullets, counted, lines


def llm(status: Any) -> str:
    if not status["enabled"]:
        return "Extraction is off; `ctx llm set URL MODEL` or `ctx llm set AGENT` turns it on."
    fate = "approved at once, except for rules" if status["autoApprove"] else "left for `ctx review`"
    reader, tokens = f"{status['model']} at {status['url']}", None
    if "host" in status:
        reader = f"Your {status['host']} CLI, with {status['model'] or 'its default model'},"
        tokens = f"They used {counted(status['tokensToday'], 'token')} of your quota."
    return lines(
        f"{reader} reads each captured {status['mode']}.",
        f"What it finds is {fate}. Calls today: {status['callsToday']:,} of {status['dailyCalls']:,}.",
        tokens,
        None if status["capture"] else "Capture is off in this project; `ctx capture enable` turns it on.",
        status["problem"] and f"Problem: {status['problem']}.",
    )


def report(result: Any) -> str:
    if result["status"] == "unchanged":
        return f"The model has read all of {result['session']} already."
    kept, progress = result["memories"], result["extraction"]
    return lines(
        f"Read {counted(result['readTurns'], 'turn')} of {result['session']}: "
        f"{counted(len(kept), 'Memory', 'Memories')} kept, {result['dropped']:,} dropped.",
        bullets(map(_memory, kept)),
        result["summarisedTurns"] and f"Summarised {counted(result['summarisedTurns'], 'turn')}.",
        progress["failedTurns"]
        and f"Failed on {counted(progress['failedTurns'], 'turn')}: {progress['error']}.",
        "Approve or reject with `ctx review`." if any(m["status"] == "candidate" for m in kept) else None,
    )


def _memory(record: Any) -> str:
    update = f", updates {record['supersedes'][0]}" if record.get("supersedes") else ""
    label = f"{record['status']} {record.get('kind', 'deadend')}{update}"
    words = record.get("statement") or record["attempt"]
    return f"[{record.get('knowledgeId') or record['deadendId']}] ({label}) {words}"
