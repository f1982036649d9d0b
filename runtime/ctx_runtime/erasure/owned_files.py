"""List the files that ctx owns for one project, which `ctx purge` removes, and those that it leaves."""

import glob
import os

from attrs import frozen

from ctx_runtime.base.system import list_folder, read_file
from ctx_runtime.store.creation import GITIGNORE_HEAD, OWN_NAMES, V1_NAMES
from ctx_runtime.store.home import project_folder, registration
from ctx_runtime.store.journal.backup import own_folders
from ctx_runtime.store.proxy_files import ProxyFiles
from ctx_runtime.workspace.layout import Layout, linked_worktrees
from ctx_runtime.workspace.path_rules import DEFAULT_CONTEXTIGNORE


@frozen
class OwnedFiles:
    ours: list[str]
    others: list[str]


def owned_files(layout: Layout) -> OwnedFiles:
    """A `.contextignored` that the user has edited is theirs."""
    rules = os.path.join(layout.root, ".contextignored")
    ours = {layout.path(name) for name in (*V1_NAMES, *OWN_NAMES, "locks", "config.toml")}
    if (read_file(layout.path(".gitignore")) or b"").startswith(GITIGNORE_HEAD.encode()):
        ours.add(layout.path(".gitignore"))
    if read_file(rules) == DEFAULT_CONTEXTIGNORE.encode():
        ours.add(rules)
    linked = map(Layout, linked_worktrees(layout.root))
    ours.update(worktree.run for worktree in linked if not worktree.initialized)
    ours.update(glob.glob(glob.escape(project_folder(layout.root, "")) + "*"), [registration(layout.root)])
    ours.update(own_folders(layout), [ProxyFiles(layout.root).folder])
    beside = [rules, *map(layout.path, list_folder(layout.folder))]
    return OwnedFiles(
        sorted(filter(os.path.lexists, ours)),
        [path for path in beside if path not in ours and os.path.lexists(path)],
    )
