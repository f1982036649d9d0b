"""One file of rules in gitignore syntax."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from attrs import frozen

from ctx_runtime.base.system import read_file
from ctx_runtime.text.encoding import decode


@frozen
class _Rule:
    pattern: re.Pattern[str]
    ignores: bool
    folders_only: bool


class IgnoreFile:
    def __init__(self, lines: Iterable[str], *, fold_case: bool = False) -> None:
        """With `fold_case` a rule that excludes matches in any letter case. A `!` rule never does."""
        rules = [_compile(line, fold_case) for line in lines if line.strip() and not line.startswith("#")]
        self._last_first = [rule for rule in reversed(rules) if rule]

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True if the entry is ignored, False if a `!` rule includes it, and None if no rule matches it.

        Parent folders are not considered: the caller asks about each on the way down, as Git does.
        """
        path = unicodedata.normalize("NFC", path)
        for rule in self._last_first:
            if (is_folder or not rule.folders_only) and rule.pattern.fullmatch(path):
                return rule.ignores
        return None


def read_lines(path: str) -> list[str]:
    """No lines if there is no such file. Raises OSError if there is one that cannot be read."""
    data = (os.path.isfile(path) and read_file(path)) or b""
    text, _, doubt = decode(data)
    # A wrong guess must not lift an exclusion, so the commonest code page is read as well.
    also = data.decode("cp1252", "replace").splitlines() if doubt else []
    return [*text.split("\n"), *also] if data else []


@lru_cache(maxsize=4096)
def _compile(line: str, fold_case: bool) -> _Rule | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    line = unicodedata.normalize("NFC", line if line.endswith("\\ ") else line.rstrip())
    glob = line.removeprefix("!").removesuffix("/")
    # pathspec matches a final wildcard by prefix; spelled this way, it has to match a whole name.
    folder, slash, name = glob.rpartition("/")
    glob = folder + slash + {"*": "?*", "**": "**/?*"}.get(name, name)
    try:
        pattern = GitIgnoreSpecPattern("\\" + glob if glob.startswith(("!", "#")) else glob).regex
    except (ValueError, re.error):
        # Git, too, passes over a rule that it cannot parse.
        return None
    if pattern and fold_case and not line.startswith("!"):
        pattern = re.compile(pattern.pattern, pattern.flags | re.IGNORECASE)
    return _Rule(pattern, not line.startswith("!"), line.endswith("/")) if pattern else None
