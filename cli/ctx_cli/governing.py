"""The subcommands that Knowledge and Deadends have alike."""

from ctx_cli.declare import MEMORY, Remote
from ctx_cli.flags import argument
from ctx_cli.shared_flags import ALL_STATUSES, REASON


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
    )
    return [
        Remote(
            name,
            "memory.govern",
            fixed={"kind": kind, "transition": transition},
            help=help,
            example=f"ctx {kind} {name} ID{reason}",
            params=[argument("id", "ID"), *([REASON] if reason else [])],
            view="memory.record",
        )
        for name, transition, help, reason in table
    ]


def listing(name: str, kind: str, help: str) -> Remote:
    return Remote(
        name,
        "memory.list",
        fixed={"kind": kind},
        help=help,
        example=f"ctx {name} --all",
        section=MEMORY,
        params=[ALL_STATUSES],
        view="memory.records",
    )
