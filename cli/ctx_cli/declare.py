"""The classes with which a command is declared.

`Remote` is one operation, and gives only its name and its flags. `Command` runs a handler, for what takes
several steps or local files. `Group` holds subcommands. `Styled` is their base, and serves directly for a
command that works on no store. A flag is named for the JSON key that it fills, so the flags that were given
are the request.
"""

import os
import sys
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

import asyncclick as click

from ctx_cli.flags import only
from ctx_cli.output import formatted, load, write
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import NotInitialized, did_you_mean
from ctx_runtime.workspace.layout import locate

Arguments = dict[str, Any]

# The groups of `ctx --help`, in their order.
SECTIONS = TASK, CONTEXT, MEMORY, GOVERN, AGENTS, SWITCH_ON, OPERATE, STORE = (
    "Keep the task",
    "Get context",
    "Keep Memory",
    "Govern Memory",
    "Connect agents",
    "Switch on",
    "Operate",
    "Move and repair the store",
)

# The commands whose output hands Memory to whoever runs them.
_RECALLING = ("search", "get", "recall", "discover", "orient", "resume", "compile", "expand", "pack", "why")


class Styled(click.Command):
    """The help that all commands share: a `usage:` line as the TypeScript tool prints it, and an example."""

    def __init__(self, name: str, *, example: str, section: str = OPERATE, **settings: Any) -> None:
        super().__init__(
            name,
            context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
            **settings,
        )
        self.example = example
        self.section = section

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, " ".join(self.collect_usage_pieces(ctx)), prefix="usage: ")

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write("".join(f"  {line}\n" for line in self.example.split("\n")))


class Command(Styled):
    """A command with a handler, `run`: a function, or its dotted path below `ctx_cli`.

    The handler gets a StoreClient and the flags that were given, and returns what to print, or None if it has
    printed by itself. With `fails`, the command gains `--check`, which exits with status 1 if `fails` is true
    of the result. A flag that is shorter than its JSON key, as `--progress` is, also answers to the key's own
    spelling.
    """

    def __init__(
        self,
        name: str,
        run: Callable[[StoreClient, Arguments], Any] | str,
        *,
        params: Sequence[click.Parameter] = (),
        view: str | None = None,
        formats: Sequence[str] = ("json", "text"),
        fails: Callable[[Any], bool] | None = None,
        **settings: Any,
    ) -> None:
        common = [
            click.Option(
                ["--path", "_path"], multiple=True, metavar="FOLDER", help="Work on the project there."
            ),
            click.Option(
                ["--format", "_format"],
                type=click.Choice(formats, case_sensitive=False),
                help="JSON, or text for people.",
            ),
            click.Option(["--json", "_json"], is_flag=True, hidden=True),
        ]
        if fails:
            common.insert(
                0, click.Option(["--check", "_check"], is_flag=True, help="Exit with 1 on a fault.")
            )
        super().__init__(name, params=[*params, *common], callback=self._run, **settings)
        self._function, self._view, self._fails = run, view, fails

    async def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option)]
        valued = {flag for option in options if not option.is_flag for flag in option.opts}
        spellings = {flag_for(option.name): option.opts[0] for option in options if option.name}
        spellings |= {flag: flag for option in options for flag in option.opts}
        flags: list[str] = []
        for word in takewhile("--".__ne__, args):
            if not (flags and flags[-1] in valued):
                flag, equals, value = word.partition("=")
                word = spellings.get(flag, flag) + equals + value
            elif word.startswith("-") and len(word.split()) == 1 and word != "-":
                # Click would take the next flag for a forgotten value, and store it.
                flag = flags[-1]
                raise click.UsageError(f"{flag} needs a value; write {flag}={word} if that is it.", ctx)
            flags.append(word)
        return await super().parse_args(ctx, flags + args[len(flags) :])

    def _run(
        self, _path: tuple[str, ...], _format: str | None, _json: bool, _check: bool = False, **given: Any
    ) -> int:
        arguments = {name: value for name, value in given.items() if value is not None}
        function = load(self._function) if isinstance(self._function, str) else self._function
        with StoreClient(locate(only("--path", _path) if _path else None), "cli") as client:
            try:
                result = function(client, arguments)
            except NotInitialized as error:
                raise NotInitialized(_lost_store(client) or error) from None
            if result is not None:
                printed = self.present(result, _format or ("json" if _json else _default_format(client)))
                if client.is_agents_shell:
                    opened = arguments.get("id") if self.name == "get" else None
                    client.count_given(printed, opened, names_memory=self.name in _RECALLING)
            # It answered without the project's store, from the user's or from none.
            if self.name not in ("restore", "doctor") and (lost := _lost_store(client)):
                write(f"ctx: {lost}", sys.stderr)
        return int(bool(_check and self._fails and self._fails(result)))

    def present(self, result: Any, output_format: str) -> str:
        """Print the result, and return what was printed."""
        write(text := formatted(result, output_format, self._view))
        return text


class Remote(Command):
    """One operation. Each flag is named for a field of its request; `fixed` gives other fields."""

    def __init__(
        self,
        name: str,
        operation: str,
        *,
        fixed: Arguments | None = None,
        stdin_fills: str | None = None,
        params: Sequence[click.Parameter] = (),
        **settings: Any,
    ) -> None:
        self.operation, self.fixed, self._stdin_fills = operation, fixed or {}, stdin_fills
        if stdin_fills:
            params = [
                *params,
                click.Option(["--stdin", "_stdin"], is_flag=True, help="Read the text from stdin."),
            ]
        super().__init__(name, self.send, params=params, **settings)

    def send(self, client: StoreClient, arguments: Arguments) -> Any:
        if arguments.pop("_stdin", False) and self._stdin_fills:
            if self._stdin_fills in arguments:
                raise click.UsageError("Give the text as an argument or on stdin, not both.")
            arguments[self._stdin_fills] = read_stdin()
        operation = self.operation_for(arguments)
        return client.call(operation, self.fixed | arguments)

    def operation_for(self, arguments: Arguments) -> str:
        """A subclass may let a flag choose another operation. It takes that flag out of the arguments."""
        return self.operation


class Group(Styled, click.Group):
    """With a `default`, arguments that name no subcommand go to that command."""

    def __init__(
        self, name: str, *members: click.Command, default: click.Command | None = None, **settings: Any
    ) -> None:
        super().__init__(name, commands=members, **settings)
        self.default = default

    async def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        args = _subcommand_first(args)
        if self.default and not self._is_for_a_member(args, self.default):
            return await self.default.make_context(info_name, args, parent, **extra)
        if _after_common_flags(args) == len(args):
            args = ["--help"]
        return await super().make_context(info_name, args, parent, **extra)

    async def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name)):
            raise click.UsageError(f"No such command {name!r}.{self.suggestion(ctx, name)}", ctx)
        return await super().resolve_command(ctx, args)

    def suggestion(self, ctx: click.Context, name: str) -> str:
        return did_you_mean(name, self.list_commands(ctx))

    def _is_for_a_member(self, args: list[str], default: click.Command) -> bool:
        """More words than the default takes may be a subcommand, mistyped."""
        if args and args[0] in (*self.commands, "-h", "--help"):
            return True
        words = list(takewhile(lambda arg: not arg.startswith("-"), args))
        taken = [param.nargs for param in default.params if isinstance(param, click.Argument)]
        surplus = -1 not in taken and len(words) > sum(taken)
        return surplus and (not taken or bool(did_you_mean(words[0], list(self.commands))))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        click.Command.format_options(self.default or self, ctx, formatter)
        self.format_commands(ctx, formatter)


def _default_format(client: StoreClient) -> str:
    """The setting is read only for a person's terminal, so that no script or agent pays for it or sees it."""
    if (chosen := os.environ.get("CTX_FORMAT", "").lower()) in ("text", "json"):
        return chosen
    if client.is_agents_shell or not sys.stdout.isatty():
        return "json"
    from ctx_runtime.base.settings import OUTPUT_FORMAT
    from ctx_runtime.store.config import SettingsFiles
    from ctx_runtime.store.home import user_layout

    return SettingsFiles(user_layout()).load()[OUTPUT_FORMAT]


def _lost_store(client: StoreClient) -> str | None:
    if client.layout.initialized:
        return None
    from ctx_runtime.store.home import LOST_STORE, has_lost_its_store

    return LOST_STORE.format(client.layout.root) if has_lost_its_store(client.layout) else None


def read_stdin() -> str:
    from ctx_ipc.wire import MESSAGE_LIMIT

    return text_of("stdin", sys.stdin.buffer.read(MESSAGE_LIMIT + 1))


def text_of(name: str, data: bytes) -> str:
    """Decode a person's input, and warn if its encoding had to be guessed."""
    from ctx_runtime.text.encoding import decode

    if (decoded := decode(data)).doubt:
        write(f"ctx: warning: {name}: {decoded.doubt}", sys.stderr)
    return decoded.text


def flag_for(key: str) -> str:
    """`maxChars` is `--max-chars`."""
    return "--" + "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in key)


def _after_common_flags(args: list[str]) -> int:
    start = 0
    while start < len(args) and args[start].partition("=")[0] in ("--path", "--format", "--json"):
        start += 2 if args[start] in ("--path", "--format") else 1
    return start


def _subcommand_first(args: list[str]) -> list[str]:
    """The flags that every command takes may also come before its name."""
    start = _after_common_flags(args)
    if not 0 < start < len(args) or args[start].startswith("-"):
        return args
    return [args[start], *args[:start], *args[start + 1 :]]


# Set by a shell that asks for completions.
COMPLETING = "_CTX_COMPLETE"


def merge_argument(arguments: Arguments, field: str) -> None:
    """For a field that is given either by its flag or by the positional argument `_<field>`."""
    if f"_{field}" in arguments:
        if field in arguments:
            raise click.UsageError(f"Give the {field} once: as an argument, or with --{field}.")
        arguments[field] = arguments.pop(f"_{field}")
