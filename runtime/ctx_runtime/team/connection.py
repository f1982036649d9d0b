"""Store which team a project is connected to.

Connecting is consent to send records, so it is kept in the user's folder, where no clone can set it.
"""

import json
import os
from urllib.parse import urlsplit

from attrs import field, frozen

from ctx_runtime.base.credentials import secret_at
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.settings import TEAM
from ctx_runtime.base.system import make_folder, read_file, remove_file, replace_file
from ctx_runtime.model.convert import OPTIONAL, from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.home import project_folder
from ctx_runtime.store.identity import read_identity
from ctx_runtime.store.outside_places import note_place
from ctx_runtime.store.project import Project
from ctx_runtime.text.encoding import read_saved
from ctx_runtime.workspace.layout import Layout

_VERSION = 1
DEFAULT_FOLDER = ".context/team"
# As a credential: the password that was given on stdin.
KEPT_PASSWORD = "file"


@frozen(kw_only=True)
class Team:
    """A connection to a team. It has either a `folder` or a `url`."""

    version: int = _VERSION
    # Random for each connection, so that the sync state of an earlier one is not reused.
    id: str = field(factory=lambda: os.urandom(8).hex())
    trusted: bool = False
    folder: str | None = field(default=None, metadata=OPTIONAL)
    # What the files say of who wrote them. A database says that itself.
    author: str | None = field(default=None, metadata=OPTIONAL)
    url: str | None = field(default=None, metadata=OPTIONAL)
    # None for the user's own Memory.
    project: str | None = field(default=None, metadata=OPTIONAL)
    credential: str | None = field(default=None, metadata=OPTIONAL)

    @property
    def is_own(self) -> bool:
        return self.url is not None and self.project is None

    @property
    def name(self) -> str:
        if self.url is None:
            return f"git:{self.folder}"
        parts = urlsplit(self.url)
        return f"postgresql://{parts.netloc.rpartition('@')[2]}{parts.path}#{self.project or 'user'}"


def saved_connection(layout: Layout) -> Team | None:
    """The saved connection, even if sharing is switched off. Raises Unavailable if it cannot be read."""
    if (path := _path(layout, "team.json")) is None:
        return None
    try:
        team = from_json(json.loads(read_saved(path)), Team)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Unavailable(f"{path} is unreadable ({error}); run `ctx team connect` again") from None
    if team.version > _VERSION:
        raise Unavailable(f"{path} has format version {team.version}; upgrade ctx")
    if (team.url is None) == (team.folder is None):
        raise Unavailable(f"{path} must give a folder or a url; run `ctx team connect` again")
    return team


def connection(project: Project) -> Team | None:
    return saved_connection(project.layout) if project.config.load()[TEAM] else None


def connection_or_none(project: Project) -> Team | None:
    """Like `connection`, but None if the file is unreadable, for work that must go on regardless."""
    try:
        return connection(project)
    except Unavailable:
        return None


def require_connection(project: Project) -> Team:
    if team := connection(project):
        return team
    if saved_connection(project.layout):
        raise InvalidRequest(f"{TEAM.key} is off here; `ctx config show` says where it is set")
    raise InvalidRequest("no team is connected; run `ctx team connect git` or `ctx team connect URL`")


def save(layout: Layout, team: Team, password: str | None = None) -> None:
    path, password_path = _path(layout, "team.json"), _path(layout, "team.password")
    assert path and password_path
    make_folder(os.path.dirname(path), 0o700)
    if team.folder:
        note_place(layout, "team_folders", team.folder)
    if password is not None:
        replace_file(password_path, [password.encode()], mode=0o600)
    replace_file(path, [indented_json(to_json(team)), b"\n"], mode=0o600)
    if team.credential != KEPT_PASSWORD:
        remove_file(password_path)


def remove(layout: Layout) -> None:
    for name in ("team.json", "team.password"):
        if path := _path(layout, name):
            remove_file(path)


def password_of(layout: Layout, team: Team) -> str | None:
    """The database's password. None leaves it to the driver, which reads ~/.pgpass. Raises Unavailable."""
    if team.credential != KEPT_PASSWORD:
        return team.credential and secret_at(team.credential, "password")
    if (kept := read_file(_path(layout, "team.password") or "")) is None:
        raise Unavailable("the team's password is gone; run `ctx team connect URL --password-stdin` again")
    return kept.decode(errors="replace")


def _path(layout: Layout, name: str) -> str | None:
    identity = read_identity(layout)
    return os.path.join(project_folder(layout.root, identity.store_id), name) if identity else None
