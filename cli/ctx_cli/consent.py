"""Change a setting that needs the user's consent, for one project.

Only a person gives consent, so an agent's shell cannot. A project's own settings file can still refuse a
feature, so the effective value is checked afterwards.
"""

import os
from pathlib import Path

from ctx_cli.confirmation import confirm
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import Setting, T
from ctx_runtime.store.config import SettingsFiles


def require_person(client: StoreClient, action: str) -> None:
    """In an agent's shell, refuse `action` unless someone confirms it at a terminal."""
    if client.is_agents_shell:
        if not (
            os.isatty(0) and confirm(f"This is an agent's shell, and only the user can {action}. Go on?")
        ):
            raise InvalidRequest(f"only the user can {action}; ask them to run this in their own terminal")
        client.speak_for_the_user()


def require_consent(client: StoreClient, setting: Setting[T], value: T) -> None:
    """Anyone may switch a feature off, or leave it as it is."""
    if value not in (setting.default, SettingsFiles(client.layout).load()[setting]):
        require_person(client, f"set {setting.key}")


def choose(client: StoreClient, setting: Setting[T], value: T) -> None:
    control.require_migrated(client.layout)
    require_consent(client, setting, value)
    config = SettingsFiles(client.layout)
    config.set(setting, value)
    if config.load()[setting] != value:
        raise InvalidRequest(
            f"{client.layout.config} switches {setting.key} off, or is not valid; fix that file"
        )


def own_folder(client: StoreClient, given: str) -> str:
    """Check a folder for Markdown files. One in the project stays relative, and is checked at each use."""
    folder, worktree = Path(os.path.abspath(given)), Path(client.place.worktree)
    if folder.exists() and not folder.is_dir():
        raise InvalidRequest(f"{given} is a file; name a folder")
    if worktree.resolve().is_relative_to(folder.resolve()):
        raise InvalidRequest(
            "every Markdown file in the folder becomes a Memory; give it a folder of its own"
        )
    return folder.relative_to(worktree).as_posix() if folder.is_relative_to(worktree) else str(folder)
