"""`ctx team connect`, `disconnect` and `trust`: the user's consent, given and withdrawn."""

import getpass
import os

from attrs import evolve

from ctx_cli.consent import choose, own_folder, require_person
from ctx_cli.declare import Arguments
from ctx_cli.team import sync
from ctx_cli.team.login import login_from, project_name
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.settings import MIRROR, MIRROR_FOLDER, TEAM
from ctx_runtime.mirror.folder import resolved
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.project import Project
from ctx_runtime.team import connection
from ctx_runtime.team.connection import DEFAULT_FOLDER, KEPT_PASSWORD, Team
from ctx_runtime.workspace.git import find_repository, run_git

_OF_A_DATABASE = ("project", "passwordStdin", "reference", "user")


def connect(client: StoreClient, given: Arguments) -> Json:
    with sync.store_for(client, given, create=True) as client:
        require_person(client, "connect a team")
        control.require_migrated(client.layout)
        in_git = given["target"].strip().lower() == "git"
        team, password = (_in_git(client, given), None) if in_git else _in_database(client, given)
        before = connection.connection_or_none(Project(client.layout))
        if before and before.name == team.name:
            team = evolve(team, id=before.id, trusted=before.trusted)
        elif before:
            raise InvalidRequest(f"{before.name} is connected; run `ctx team disconnect` first")
        team = evolve(team, trusted=team.trusted or team.is_own or bool(given.get("trust")))
        try:
            choose(client, TEAM, True)
        except CtxError:
            choose(client, TEAM, False)
            raise
        connection.save(client.layout, team, password)
        if team.trusted:
            _accept_all(client)
        try:
            return sync.sync_now(client, team) | sync.report(client)
        finally:
            sync.keep_syncing(client, renewed=team.credential not in (None, KEPT_PASSWORD))


def disconnect(client: StoreClient, given: Arguments) -> Json:
    with sync.store_for(client, given) as client:
        control.require_migrated(client.layout)
        connection.remove(client.layout)
        choose(client, TEAM, False)
        control.reload(client)
        return sync.report(client, limit=0)


def trust(client: StoreClient, given: Arguments) -> Json:
    client.layout.require()
    team = evolve(connection.require_connection(Project(client.layout)), trusted=not given.get("revoke"))
    connection.save(client.layout, team)
    control.reload(client)
    return {"accepted": _accept_all(client) if team.trusted else 0} | sync.report(client)


def _accept_all(client: StoreClient) -> int:
    accepted, step = 0, {"after": 0}
    while "after" in step:
        step = client.call_here("team.accept", {"after": step["after"]})
        accepted += step["accepted"]
    return accepted


def _in_git(client: StoreClient, given: Arguments) -> Team:
    root = client.layout.root
    if given.keys() & _OF_A_DATABASE:
        raise InvalidRequest("--project, --user and a password are for a database, and not for `git`")
    if find_repository(root) is None:
        raise InvalidRequest(f"{root} is in no Git repository; run `git init`, or connect to a database")
    folder = own_folder(client, given["folder"]) if "folder" in given else DEFAULT_FOLDER
    if os.path.isabs(folder):
        raise InvalidRequest("the folder must be inside the project, so that Git carries it")
    settings = SettingsFiles(client.layout).load()
    if settings[MIRROR] and resolved(root, folder) == resolved(root, settings[MIRROR_FOLDER]):
        raise InvalidRequest("your own mirror is in that folder; name another, or run `ctx mirror disable`")
    resolved(root, folder)
    if run_git(root, "check-ignore", "--", f"{folder}/record.md"):
        raise InvalidRequest(
            f"Git ignores {folder}; name another folder, as in `ctx team connect git docs/memory`"
        )
    return Team(
        folder=folder, author=(run_git(root, "config", "user.name") or "").strip() or getpass.getuser()
    )


def _in_database(client: StoreClient, given: Arguments) -> tuple[Team, str | None]:
    """The team, and the password if it is to be kept. Nothing is saved until the login has worked."""
    if not given["target"].strip().startswith("postgres"):
        raise InvalidRequest("connect to `git`, or to a URL like postgresql://LOGIN@HOST:PORT/DATABASE")
    if "folder" in given or given.keys() >= {"user", "project"}:
        raise InvalidRequest("a URL takes no folder, and --user takes no --project")
    from ctx_actors.team.session import DatabaseSession
    from ctx_actors.team.space import Space

    url, credential, password = login_from(given["target"], given)
    project = None if given.get("user") else project_name(client.layout.root, given)
    with DatabaseSession(url, password) as session:
        Space(session, project)
    team = Team(url=url, project=project, credential=credential)
    return team, password if credential == KEPT_PASSWORD else None
