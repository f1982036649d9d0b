"""The two settings of Git that decide what it ignores. Git is asked again only when its files change."""

import os
from functools import lru_cache

from attrs import frozen

from ctx_runtime.workspace.git import Repository, run_git


@frozen
class IgnoreSettings:
    # The user's own rules, for every repository.
    excludes_file: str
    ignores_case: bool


def settings_files(repository: Repository | None) -> list[str]:
    user = [os.path.expanduser("~/.gitconfig"), os.path.join(_user_folder(), "config")]
    return [*user, *([os.path.join(repository.common_dir, "config")] if repository else [])]


@lru_cache(maxsize=16)
def ignore_settings(worktree: str, stamps: tuple[tuple[str, str | None], ...]) -> IgnoreSettings:
    """`stamps`, those of the `settings_files`, only key the cache."""
    chosen = (run_git(worktree, "config", "--type=path", "core.excludesFile") or "").strip()
    ignores_case = (run_git(worktree, "config", "--type=bool", "core.ignoreCase") or "").strip() == "true"
    return IgnoreSettings(
        os.path.join(worktree, chosen or os.path.join(_user_folder(), "ignore")), ignores_case
    )


def _user_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
