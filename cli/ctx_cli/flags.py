"""The kinds of flag. Each is named for the request field that it fills, and is absent unless given."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import asyncclick as click

from ctx_runtime.text.lists import split_labels, split_list


class _Option(click.Option):
    def __init__(self, flags: str, field: str, read: Callable[[Any], object], **settings: Any) -> None:
        super().__init__(
            [*flags.split(), field], callback=lambda _c, _p, given: read(given) if given else None, **settings
        )


class _Argument(click.Argument):
    def __init__(self, field: str, read: Callable[[Any], object], **settings: Any) -> None:
        super().__init__(
            [field], callback=lambda _c, _p, given: None if given in (None, ()) else read(given), **settings
        )
        # Click would lower the case.
        self.name = field


def text(flags: str, field: str, help: str, *, metavar: str = "TEXT", required: bool = False) -> click.Option:
    return _Option(
        flags,
        field,
        lambda given: _as_utf8(only(flags, given)),
        multiple=True,
        help=help,
        metavar=metavar,
        required=required,
    )


def prose(flags: str, field: str, help: str, *, required: bool = False) -> click.Option:
    """Free text. Repeats are kept, each on a line of its own."""
    return _Option(
        flags,
        field,
        lambda given: _as_utf8("\n".join(filter(None, dict.fromkeys(given)))),
        multiple=True,
        help=help,
        metavar="TEXT",
        required=required,
    )


def choice(
    flags: str, field: str, help: str, choices: Sequence[str], *, required: bool = False
) -> click.Option:
    kind = click.Choice(choices, case_sensitive=False)
    return _Option(
        flags, field, lambda given: only(flags, given), multiple=True, help=help, type=kind, required=required
    )


def number(flags: str, field: str, help: str) -> click.Option:
    def read(given: tuple[str, ...]) -> int | None:
        digits = only(flags, given).strip()
        if digits and not (digits.isascii() and digits.isdigit()):
            raise click.BadParameter(f"{digits!r} is not a whole number, 0 or more.")
        return int(digits) if digits else None

    return _Option(flags, field, read, multiple=True, help=help, metavar="N")


def items(flags: str, field: str, help: str, split: Callable[[str], list[str]] = split_list) -> click.Option:
    """A list with commas between. Repeats append, and an empty value clears."""

    def read(given: tuple[str, ...]) -> list[str]:
        return [item for value in given for item in split(_as_utf8(value))]

    return _Option(flags, field, read, multiple=True, help=help, metavar="A,B")


def labels(flags: str, field: str, help: str) -> click.Option:
    return items(flags, field, help, split_labels)


def repeated(flags: str, field: str, help: str, *, metavar: str = "TEXT") -> click.Option:
    """Each value is one item, commas and all. An empty value clears."""
    return _Option(
        flags, field, lambda given: list(map(_as_utf8, given)), multiple=True, help=help, metavar=metavar
    )


def arguments(field: str, metavar: str) -> click.Argument:
    """Several arguments, as a list."""
    return _Argument(field, lambda given: list(map(_as_utf8, given)), nargs=-1, metavar=metavar)


def switch(flags: str, field: str, help: str) -> click.Option:
    return _Option(flags, field, bool, is_flag=True, help=help)


def argument(field: str, metavar: str, *, required: bool = True) -> click.Argument:
    return _Argument(field, _as_utf8, metavar=metavar if required else f"[{metavar}]", required=required)


def words(field: str, metavar: str = "TEXT...") -> click.Argument:
    """Several arguments, joined with spaces."""
    return _Argument(field, lambda given: _as_utf8(" ".join(given)), nargs=-1, metavar=metavar)


def only(flags: str, given: Sequence[str]) -> str:
    """The value of a flag that takes one. As in the TypeScript tool the first wins, but not in silence."""
    if len(set(given)) > 1:
        flag = flags.partition(" ")[0]
        print(f"ctx: warning: {flag} takes one value, so only the first is used", file=sys.stderr)
    return given[0]


def _as_utf8(value: str) -> str:
    """Text is UTF-8 whatever the locale claims, unless its bytes are not."""
    if value.isascii() or sys.getfilesystemencoding() == "utf-8":
        return value
    try:
        return os.fsencode(value).decode()
    except UnicodeError:
        return value
