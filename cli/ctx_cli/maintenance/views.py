"""The text output of `ctx migrate`, `ctx import`, `ctx restore` and `ctx journal compact`."""

from typing import Any

from ctx_cli.text_layout import blocks, bullets, counted, lines, local_day, section


def migration(result: Any) -> str:
    held = ", ".join(f"{count} {name}" for name, count in result["counts"].items())
    outcome = (
        f"Migrated: {held}." if result.get("applied") else f"The store holds {held}. Nothing was written."
    )
    return blocks(outcome, section("Not imported", result["issues"]))


def imported(result: Any) -> str:
    if "backups" in result:
        return bullets(result["backups"]) or "There is no backup of an earlier store at this path."
    outcome = (
        f"Imported {counted(result['imported'], 'event')}; {result['alreadyPresent']:,} were here already."
    )
    return blocks(outcome, section("Not imported", result["issues"]))


def compacted(result: Any) -> str:
    verb = "Would retire" if result["dryRun"] else "Retired"
    return lines(
        *(
            f"{verb} {counted(s['events'], 'event')} of {s['stream']} from before {local_day(s['before'])}."
            for s in result["streams"]
        )
    )
