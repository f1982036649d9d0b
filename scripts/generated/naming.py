"""The table of names: each operation against its command, MCP tool, route and functions."""

import re
from pathlib import Path

import asyncclick as click

import fluffy_context
from ctx_cli.declare import Remote, flag_for
from ctx_cli.mcp_server.tools import TOOLS
from ctx_gateway.exposure import route_of
from ctx_gateway.openapi import rest_operations
from ctx_ipc.names import alias_of, names_of
from ctx_runtime.api.table import all_operations
from generated import MARK, PROJECT
from generated.manual import every_command

_HEAD = f"""# Names

{MARK}

**A thing is named by the words of its command**, and each interface only spells them its own way.

| Interface | `ctx note add` | `--max-chars` |
| --- | --- | --- |
| MCP | `context_note_add` | `maxChars` |
| REST | `POST /v1/note/add` | `maxChars` |
| Python | `client.call("note.add")` | `max_chars` |
| TypeScript | `ctx.call("note.add")` | `maxChars` |

The common ones are also functions: `ctx feedback use` is `feedback_use` in Python and `feedbackUse` in
TypeScript. MCP has fewer tools than there are commands, since each costs tokens in every conversation.
`tests/ipc/test_names.py` holds the rule.

## Commands

The last column is the [operation](architecture.md#operations) behind the command, which REST and `call` also
take by that name. A command that is not listed works in the client, as `ctx setup` does.
What a command reads from your files, as `ctx kb import` does, is an argument elsewhere. `ctx mirror sync` is
`mirror.sync` with `restore: true`.
"""

_WITHOUT_COMMAND = """
## Operations with no command of their own

These go by their own names. Hooks, the panel and the commands that take several steps run them.
`context_forget` runs `forget.one`, the form of `ctx forget` that can erase only one record.
"""

_FLAGS = """
## Short flags

These flags are not spelled as their keys. The key's spelling works too: `--progress-summary` is `--progress`.
"""

_EARLIER = """
## Earlier names

These go on working, in camelCase in TypeScript.
"""


def commands() -> dict[str, click.Command]:
    """By name: `ctx note add` is `note.add`. A group counts as its default command."""
    return {
        ".".join(path.split()[1:]): getattr(command, "default", None) or command
        for path, command, _ in every_command()
    }


def python_functions() -> dict[str, str]:
    """Each public name of a function that runs an operation, and the function's own name."""
    public = {name: getattr(fluffy_context, name) for name in fluffy_context.__all__}
    return {n: f.__name__ for n, f in public.items() if _is_verb(f)}


def typescript_methods() -> dict[str, str]:
    """Each method that runs an operation itself, and the name by which it does."""
    source = (PROJECT / "ipc/typescript/src/client.ts").read_text("utf-8")
    return dict(
        re.findall(r'^  (\w+)\((?:.*\n(?=  \S*[ )]))*?.*\{\n    return this\.call\("(.+?)"', source, re.M)
    )


def pages() -> dict[Path, str]:
    blocks = (_HEAD, _commands(), _WITHOUT_COMMAND, _others(), _FLAGS, _flags(), _EARLIER, _earlier())
    return {PROJECT / "docs/names.md": "\n".join(blocks) + "\n"}


def _is_verb(thing: object) -> bool:
    return getattr(thing, "__module__", "") == "fluffy_context.functions" and not isinstance(thing, type)


def _commands() -> str:
    routes = {operation.name: route_of(operation) for operation in rest_operations()}
    methods = {name: method for method, name in typescript_methods().items()}
    operations, functions, rows = all_operations(), python_functions(), []
    for name in commands():
        if (operation := alias_of(name).operation) in operations:
            snake = name.replace(".", "_")
            tool = f"context_{snake}" if f"context_{snake}" in TOOLS else None
            function = snake if snake in functions else None
            command = f"ctx {name.replace('.', ' ')}"
            rows.append((command, tool, routes.get(name), function, methods.get(name), operation))
    return _table(("Command", "MCP", "REST", "Python", "TypeScript", "Operation"), rows)


def _others() -> str:
    named, offered = commands(), {operation.name for operation in rest_operations()}
    rows = [
        f"| `{name}` | {'yes' if name in offered else 'no'} | {operation.summary} |"
        for name, operation in all_operations().items()
        if name not in named and not names_of(name)
    ]
    return "\n".join(["| Operation | In REST | Does |", "| --- | --- | --- |", *rows])


def _flags() -> str:
    short = {
        (option.opts[0], option.name)
        for command in commands().values()
        if isinstance(command, Remote)
        for option in command.params
        if isinstance(option, click.Option) and option.name[0] != "_"
        if flag_for(option.name) not in option.opts
    }
    return _table(("Flag", "Key"), sorted(short))


def _earlier() -> str:
    return _table(("Earlier", "Now"), [pair for pair in python_functions().items() if pair[0] != pair[1]])


def _table(head: tuple[str, ...], rows: list[tuple[str | None, ...]]) -> str:
    cells = [head, ["---"] * len(head), *([f"`{cell}`" if cell else "" for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
