"""The subcommands that `ctx knowledge` and `ctx deadend` share: listing, and changes of status."""

from ctx_cli.declare import GOVERN, Remote
from ctx_cli.flags import argument, prose
from ctx_cli.shared_flags import ALL_STATUSES, REASON

_WHY = prose("--reason", "reason", "Why, for the history.")


def transitions(kind: str, retire_as: str) -> list[Remote]:
    table = (
        ("verify", "verify", "Accept a candidate, so that agents are given it.", ""),
        (
            retire_as,
            "retire",
            "Retire a verified record that no longer holds.",
            ' --reason "The API changed"',
        ),
        ("reject", "reject", "Turn a candidate down.", ' --reason "Not so"'),
        ("archive", "archive", "Archive a verified record. It can be restored.", ""),
        ("restore", "restore", "Bring an archived record back, or return a rejected one to review.", ""),
        *([("done", "finish", "Mark an intent as done.", "")] if kind == "knowledge" else []),
    )
    return [
        Remote(
            name,
            "memory.govern",
            fixed={"kind": kind, "transition": transition},
            help=help,
            example=f"ctx {kind} {name} ID{reason}",
            params=[argument("id", "ID"), *([REASON] if reason else [_WHY] * (name in ("archive", "done")))],
            view="memory.views.record",
        )
        for name, transition, help, reason in table
    ]


def listing(words: str, kind: str, help: str) -> Remote:
    return Remote(
        words.split()[-1],
        "memory.list",
        fixed={"kind": kind},
        help=help,
        example=f"ctx {words} --all",
        section=GOVERN,
        params=[ALL_STATUSES],
        view="memory.views.records",
    )
