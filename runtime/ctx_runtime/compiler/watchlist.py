"""List the words without which no tool call can concern this store; `hosts.hooks.watchlist` uses them.

Each entry is a set of words that a call must all have. The list errs towards too many calls: it takes no
account of scope, branch or approval, and a pattern with no whole word in it gives an empty entry, which every
call meets.
"""

import re
from collections.abc import Iterator

from ctx_runtime.model import guards
from ctx_runtime.store.index.attributes import ANCHORED_TO, APPLIES_TO, GUARD, NAMES_PROGRAM
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.user_store import stores_seen_from
from ctx_runtime.text.shell_syntax import simple_commands

# A run of letters and digits that no wildcard adjoins.
_WHOLE_WORD = re.compile(r"(?<![^\W_])(?<![*?])[a-z\d]+(?![^\W_]|[*?])")
_SET = re.compile(r"\[.*\]")
# With these a command reaches a file that it does not spell out.
_INDIRECT = ("*", "rm", "mv", "rmdir", "unlink", "shred")


def watched_words(store: Reader) -> set[frozenset[str]]:
    return {frozenset(entry) for each in stores_seen_from(store) for entry in _entries(each)}


def _entries(store: Reader) -> Iterator[list[str]]:
    for name in (ANCHORED_TO, APPLIES_TO, NAMES_PROGRAM):
        yield from (_words(value) for value, _ in store.attribute(name))
    for guard, _ in store.attribute(GUARD):
        _, kind, pattern = guards.parts(guard)
        if kind == "command":
            # Options are left out, since `-rf` may be spelled `-f -r`.
            for command in [each for each in simple_commands(pattern) if each.words][:1]:
                operands = (word for word in command.words[1:] if not word.startswith("-"))
                yield [word for text in (command.program, *operands) for word in _words(text)]
        elif kind == "tool":
            yield _words(pattern)[-1:]
        else:
            yield _words(pattern)
            yield from ([word] for word in _INDIRECT)


def _words(text: str) -> list[str]:
    return _WHOLE_WORD.findall(_SET.sub("*", text.lower()))
