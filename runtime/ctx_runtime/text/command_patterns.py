"""Match a command line against a pattern, which is written as a command: `git push --force`.

A command matches if it runs the same program with all of the pattern's options, in any order, and all of its
other words, in the same order. It may have more of both. A word of the pattern may be a glob.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ctx_runtime.text.shell_syntax import SimpleCommand, simple_commands

_SHORT_OPTIONS = re.compile("-[A-Za-z]+")
_SUBCOMMAND = re.compile("[a-z][a-z:-]*")


def runs(commands: Sequence[SimpleCommand], pattern: str) -> bool:
    """A pattern of several commands, such as `curl | sh`, needs each of them."""
    wanted = [part for part in simple_commands(pattern) if part.words]
    return bool(wanted) and all(any(_matches(part, command) for command in commands) for part in wanted)


def _matches(pattern: SimpleCommand, command: SimpleCommand) -> bool:
    if not (command.words and fnmatchcase(command.program, pattern.program)):
        return False
    wanted, given = pattern.words[1:], command.words[1:]
    remaining = iter(_operands(given))
    return (
        all(_any_matches(command.assignments, assignment) for assignment in pattern.assignments)
        and all(_has_option(given, word) for word in wanted if word.startswith("-"))
        and all(any(_word_matches(word, operand) for word in remaining) for operand in _operands(wanted))
        and (not (wanted and _SUBCOMMAND.fullmatch(wanted[0])) or _is_subcommand(wanted[0], given))
    )


def _operands(words: Sequence[str]) -> list[str]:
    """With the value of each `--option=value`, so that it equals `--option value`."""
    values = (word.partition("=")[2] if word.startswith("-") else word for word in words)
    return list(filter(None, values))


def _has_option(words: Sequence[str], option: str) -> bool:
    if _SHORT_OPTIONS.fullmatch(option):
        return set(option) <= set("".join(filter(_SHORT_OPTIONS.fullmatch, words)))
    return _any_matches([word.partition("=")[0] for word in words], option.partition("=")[0])


def _is_subcommand(name: str, words: Sequence[str]) -> bool:
    """`push` is in `git -C app push`, and not in `git stash push`: only options and values come before."""
    before = words[: words.index(name)] if name in words else words
    pairs = zip(("", *before), before, strict=False)
    return all(word.startswith("-") or previous.startswith("-") for previous, word in pairs)


def _any_matches(words: Sequence[str], glob: str) -> bool:
    return any(_word_matches(word, glob) for word in words)


def _word_matches(word: str, glob: str) -> bool:
    word, glob = (text.removeprefix("./").rstrip("/") or text for text in (word, glob))
    return word == glob or fnmatchcase(word, glob)
