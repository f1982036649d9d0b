"""`ctx team init`, `grant`, `revoke` and `members`. They keep nothing on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from ctx_actors.team import administration
from ctx_actors.team.session import DatabaseSession
from ctx_actors.team.space import SCHEMA_VERSION, Space
from ctx_cli.declare import Arguments
from ctx_cli.team.login import login_from, project_name
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json
from ctx_runtime.team.connection import password_of, saved_connection


def init(client: StoreClient, given: Arguments) -> Json:
    with _connected(client, given, "URL") as (session, project):
        created = administration.initialize(session, project)
        return {"schemaVersion": SCHEMA_VERSION, **created, **_members(Space(session, project), project)}


def grant(client: StoreClient, given: Arguments) -> Json:
    """With no role, it revokes."""
    with _connected(client, given, "--url") as (session, project):
        space = Space(session, project)
        administration.set_role(space, given["login"], given.get("role"))
        return _members(space, project)


def members(client: StoreClient, given: Arguments) -> Json:
    with _connected(client, given, "--url") as (session, project):
        return _members(Space(session, project), project)


@contextmanager
def _connected(client: StoreClient, given: Arguments, url_name: str) -> Iterator[tuple[DatabaseSession, str]]:
    if "url" in given:
        url, _, password = login_from(given["url"], given)
    elif (team := saved_connection(client.layout)) and team.url:
        url, given = team.url, {"project": team.project} | given
        asked = given.keys() & {"passwordStdin", "reference"}
        password = login_from(url, given).password if asked else password_of(client.layout, team)
    else:
        raise InvalidRequest(f"no database is connected here; give its address as {url_name}")
    project = project_name(client.layout.root, given)
    with DatabaseSession(url, password) as session:
        yield session, project


def _members(space: Space, project: str) -> Json:
    listed = [{"login": login, "role": role} for login, role in administration.members(space).items()]
    return {"project": project, "members": listed}
