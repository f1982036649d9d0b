"""Keep a copy of `.contextignored`, so that its rules hold when Git takes them away.

`git stash -u` removes the file until it is committed, and a stash or an older branch takes back an edit of
it. Nobody means by that to have private paths recorded. `PathRules` applies the copy's rules too, and a rule
leaves the copy only when someone has edited it out of the file.
"""

import os
from contextlib import suppress

from ctx_runtime.base.system import replace_file, stamp_if_reachable
from ctx_runtime.workspace.git import list_from_git, run_git
from ctx_runtime.workspace.layout import Layout
from ctx_runtime.workspace.path_rules import CONTEXTIGNORE, excluding_rules


class KeptRules:
    """The writer's. It costs two stats while the file is unchanged."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._path = layout, os.path.join(layout.root, CONTEXTIGNORE)
        self._stamps: list[str | None] = []

    def follow(self) -> None:
        before, self._stamps = self._stamps, [*map(stamp_if_reachable, (self._path, self._layout.kept_rules))]
        if self._stamps[0] is None or self._stamps == before:
            return
        with suppress(OSError):
            kept, rules = excluding_rules(self._layout.kept_rules), excluding_rules(self._path)
            if (lost := [rule for rule in kept if rule not in rules]) and self._is_as_committed():
                rules += lost
            if rules != kept:
                text = "".join(f"{rule}\n" for rule in rules)
                replace_file(self._layout.kept_rules, [text.encode(errors="replace")], mode=0o600)

    def _is_as_committed(self) -> bool:
        root = self._layout.root
        is_tracked = list_from_git(root, "ls-files", "--", CONTEXTIGNORE)
        return bool(is_tracked) and run_git(root, "diff", "--quiet", "HEAD", "--", CONTEXTIGNORE) is not None


def kept_rules_warning(layout: Layout) -> str | None:
    with suppress(OSError):
        present = excluding_rules(os.path.join(layout.root, CONTEXTIGNORE))
        if lost := [rule for rule in excluding_rules(layout.kept_rules) if rule not in present]:
            return (
                f"{CONTEXTIGNORE} has lost rules that ctx still applies ({', '.join(lost[:3])}); "
                f"if that is meant, delete {layout.kept_rules}"
            )
    return None
