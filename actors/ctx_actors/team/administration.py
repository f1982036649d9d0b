"""Create the schema and a project in a team's database, and manage the project's members."""

from importlib.resources import files

from ctx_actors.team.session import DatabaseSession
from ctx_actors.team.space import Space, schema_version
from ctx_runtime.base.errors import InvalidRequest

_OLDEST_SERVER = 130000


def initialize(session: DatabaseSession, project: str) -> dict[str, bool]:
    """Make whichever of the schema and the project is missing, all or nothing. The caller is its admin."""
    if session.connection.info.server_version < _OLDEST_SERVER:
        raise InvalidRequest("a team's database needs PostgreSQL 13 or later")
    session.run("BEGIN")
    session.run("SELECT pg_advisory_xact_lock(hashtext('ctx_team'))")
    try:
        if is_new := schema_version(session) is None:
            session.run(files(__package__).joinpath("schema.sql").read_text("utf-8"))
        space = f"project:{project}"
        made = session.run(
            "INSERT INTO ctx_team.spaces VALUES (%s) ON CONFLICT DO NOTHING RETURNING 1", (space,)
        )
    except InvalidRequest as refusal:
        raise InvalidRequest(f"{refusal}; run this as the database's owner, who may create roles") from None
    session.run(
        "INSERT INTO ctx_team.members VALUES (%s, quote_ident(session_user)::regrole, 'admin') "
        "ON CONFLICT (space, login) DO UPDATE SET role = 'admin'",
        (space,),
    )
    session.run("COMMIT")
    return {"schemaCreated": is_new, "projectCreated": bool(made)}


def set_role(space: Space, login: str, role: str | None) -> None:
    if space.role() != "admin":
        raise InvalidRequest(
            f"only an admin of the project can do that, and {space.login} is a {space.role()}"
        )
    if not space.session.run("SELECT 1 FROM pg_roles WHERE rolname = %s", (login,)):
        remedy = "make one with `createuser --pwprompt`" if role else "`ctx team members` lists them"
        raise InvalidRequest(f"the database has no login {login!r}; {remedy}")
    space.session.run("SELECT ctx_team.set_role(%s, %s, %s)", (space.name, login, role))


def members(space: Space) -> dict[str, str]:
    """The role of each login or group."""
    query = (
        "SELECT rolname::text, role FROM ctx_team.members JOIN pg_roles ON pg_roles.oid = login "
        "WHERE space = %s ORDER BY 1"
    )
    return dict[str, str](space.session.run(query, (space.name,)))
