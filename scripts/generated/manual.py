"""The references for people: every command's help, and every setting."""

import json
from collections.abc import Iterator
from pathlib import Path

import asyncclick as click

from ctx_cli.app import root
from ctx_runtime.base.settings import SETTINGS
from generated import MARK, PROJECT

_COMMANDS_HEAD = f"""# Commands

{MARK}

A command prints JSON, or with `--format text` (or `CTX_FORMAT=text`) a view for people. On a terminal, the
setting `output.format` gives the default, and an interactive `ctx setup` sets it to `text`. An error is one
line on stderr and exit status 1. A list flag splits on commas, but not inside brackets, quotes or a number
such as 10,000; `\\,` is a comma itself, and repeats append. Tags also split on `，` and `、`. Repeated prose,
as with `--progress`, is joined; any other repeated flag keeps its first value, with a warning.
A choice is taken in any letter case, and an unknown one is refused with the list.
Budgets count UTF-16 code units. `ctx completion` gives shell completion, and [names.md](names.md) has each
command's name in the other interfaces.

Refused at once: a text over 64 KiB, a list over 1,000 items, JSON nested over 64 deep, a message over 16 MiB.

## Times

| Typed | Means |
| --- | --- |
| `90s`, `30m`, `12h`, `7d`, `2w`, `6mo`, `3 days ago` | That long ago, or from now with `--expires` |
| `today`, `yesterday`, `tomorrow` | That day in your time zone |
| `2026-08-01`, `2026/8/1` | That day in UTC; with `--day`, in your zone. |
| `2026-08-01 18:30+09:00` | That moment; in UTC if it has no zone |

A month is 30 days. `m` is minutes, and the reply says so. JSON has times in UTC.
Text shows them in your zone. `01/08/2026` is refused, since it has two readings.
"""

_SETTINGS_HEAD = f"""# Settings

{MARK}

`ctx config show` lists the values in force, and `ctx config set KEY VALUE [--user]` changes one. The
project's `.context/config.toml` wins over the user's `config.toml`, and is the one file in `.context/` that
is meant for Git. A value that cannot be used is ignored, and `ctx status` says so.

A project's file arrives with a clone, so it is untrusted. It can switch a *consent* setting off and never
on: consent is kept in the user's folder, for one store at one path. It cannot touch a *user* setting.
"""

_VARIABLES = """
| Variable | Effect |
| --- | --- |
| `CTX_HOME` | The user's folder. Default: `fluffy-context` in the platform's data directory. |
| `CTX_FORMAT` | `text` or `json` makes that the default output, whatever `output.format` says. |
| `CTX_MCP_TOOLS` | `lean` does for `ctx agent serve` what `--lean` does. |
| `CTX_NO_WAKE` | `1` keeps a client from waking the service. |
| `CTX_SESSION` | The conversation that a command belongs to, where the host does not say. |
| `CTX_HOOK_SECONDS` | How long a hook may take before it gives up; 1.6 by default. |
| `CTX_DEBUG` | `1` shows the traceback of an unexpected error. |
"""


def every_command(context: click.Context | None = None) -> Iterator[tuple[str, click.Command, click.Context]]:
    context = context or click.Context(root, info_name="ctx", terminal_width=110, **root.context_settings)
    yield context.command_path, context.command, context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            member = group.get_command(context, name)
            yield from every_command(click.Context(member, context, name, **member.context_settings))


def commands_page() -> str:
    entries = (
        f"{'#' * min(max(path.count(' ') + 1, 2), 3)} {path}\n\n```\n{command.get_help(context)}\n```\n"
        for path, command, context in every_command()
    )
    return "\n".join([_COMMANDS_HEAD, *entries])


def settings_page() -> str:
    rows = [
        f"| `{key}` | `{json.dumps(s.default)}` | {'consent' * s.needs_consent}{'user' * s.user_only} | "
        + s.help
        + (f" One of {', '.join(f'`{choice}`' for choice in s.choices)}. |" if s.choices else " |")
        for key, s in sorted(SETTINGS.items())
    ]
    head = ["| Key | Default | Kind | Meaning |", "| --- | --- | --- | --- |"]
    return "\n".join([_SETTINGS_HEAD, *head, *rows, _VARIABLES])


def pages() -> dict[Path, str]:
    return {PROJECT / "docs/commands.md": commands_page(), PROJECT / "docs/settings.md": settings_page()}
