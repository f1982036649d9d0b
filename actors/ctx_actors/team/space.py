"""A space of a team's database: the records of one project, or of one user's own Memory.

Reads are plain queries, which the server limits to the login's spaces. Writes go through the functions of
`schema.sql`, which check the role and assign the sequence numbers.
"""

from hashlib import sha256
from typing import NamedTuple

from ctx_actors.team.session import DatabaseSession
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.team.rows import PAGE_BYTES, PAGE_ROWS, Push, TeamRow
from ctx_runtime.team.sync_state import SyncCursor

SCHEMA_VERSION = 1

_MARK = "SELECT mark::text FROM ctx_team.pushes WHERE space = %s AND last_seq >= {} ORDER BY last_seq LIMIT 1"
_PAGE = f"""
SELECT seq, ({_MARK.format("page.seq")}),
    id, kind, revision, array_to_string(earlier, ' '), body, forgotten, author
FROM (
    SELECT *, sum(size) OVER (ORDER BY seq) - size AS size_before FROM (
        SELECT *, coalesce(octet_length(body), 0) + 17 * cardinality(earlier) AS size FROM ctx_team.records
        WHERE space = %s AND seq > %s ORDER BY seq LIMIT {PAGE_ROWS}
    ) AS next
) AS page WHERE size_before < {PAGE_BYTES} ORDER BY seq"""
_CHANGES = "%s::text[], %s::text[], %s::text[], %s::text[], %s::text[], %b::bytea[]"


class FetchedPage(NamedTuple):
    rows: tuple[TeamRow, ...]
    end: SyncCursor


def schema_version(session: DatabaseSession) -> int | None:
    """None if the database has no schema of ours. A newer one is refused by name."""
    query = (
        "SELECT has_schema_privilege(oid, 'USAGE'), session_user FROM pg_namespace WHERE nspname = 'ctx_team'"
    )
    if not (found := session.run(query)):
        return None
    if not found[0][0]:
        raise InvalidRequest(f"{found[0][1]} is in no project here; an admin runs `ctx team grant` first")
    [(version,)] = session.run("SELECT version FROM ctx_team.version")
    if version > SCHEMA_VERSION:
        raise Unavailable(f"the team's database has schema version {version}; upgrade ctx")
    return int(version)


class Space:
    def __init__(self, session: DatabaseSession, project: str | None) -> None:
        """With no project, the login's own. Raises InvalidRequest unless the login may read it."""
        if schema_version(session) is None:
            raise InvalidRequest("that database is not set up for ctx; its owner runs `ctx team init` first")
        self.session, self._project = session, project
        [(self.login,)] = session.run("SELECT session_user::text")
        self.name = f"project:{project}" if project else f"user:{self.login}"
        self.role()

    def role(self) -> str:
        """As it is now, for it may have been changed."""
        roles = dict[str, str](self.session.run("SELECT space, role FROM ctx_team.access()"))
        if self.name not in roles:
            projects = sorted(name.partition(":")[2] for name in roles if name.startswith("project:"))
            others = f"give --project {' or '.join(projects[:10])}, or " if projects else ""
            raise InvalidRequest(
                f"{self.login} is not in a project {self._project!r}; {others}ask for `ctx team grant`"
            )
        return roles[self.name]

    def listen(self) -> None:
        self.session.run(f"LISTEN ctx_{sha256(self.name.encode()).hexdigest()[:32]}")

    def knows(self, cursor: SyncCursor) -> bool:
        """False if the database has lost what the cursor has seen, as when a backup was put back."""
        return not cursor.seq or self.session.run(_MARK.format("%s"), (self.name, cursor.seq)) == [
            (cursor.mark,)
        ]

    def count_after(self, cursor: SyncCursor) -> int:
        query = "SELECT count(*) FROM ctx_team.records WHERE space = %s AND seq > %s"
        return int(self.session.run(query, (self.name, cursor.seq))[0][0])

    def fetch(self, cursor: SyncCursor) -> FetchedPage:
        found = self.session.run(_PAGE, (self.name, self.name, cursor.seq))
        rows = tuple(
            TeamRow(
                id=key,
                kind=kind,
                revision=revision,
                earlier=earlier,
                body=None if body is None else body.decode(errors="replace"),
                forgotten=forgotten,
                author=author,
                is_own=author == self.login,
            )
            for _, _, key, kind, revision, earlier, body, forgotten, author in found
        )
        return FetchedPage(rows, SyncCursor(seq=found[-1][0], mark=found[-1][1]) if found else cursor)

    def push(self, page: tuple[Push, ...]) -> list[str]:
        """One transaction. Returns the action of each change that was taken."""
        changes = ((p.id, p.action, p.base, p.kind, p.revision, p.body and p.body.encode()) for p in page)
        columns = [list(column) for column in zip(*changes, strict=True)]
        if self._project:
            [(taken,)] = self.session.run(f"SELECT ctx_team.write(%s, {_CHANGES})", (self.name, *columns))
        else:
            [(taken,)] = self.session.run(f"SELECT ctx_team.write_own({_CHANGES})", columns)
        return list(taken)
