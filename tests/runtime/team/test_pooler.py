"""A team's database behind PgBouncer in transaction mode, where no session keeps its backend."""

import pytest

from ctx_actors.team.session import DatabaseSession
from ctx_actors.team.space import Space
from memory_calls import recalled
from postgres import OWNER, behind_pgbouncer, password_for
from projects import eventually
from teams import LOGINS, DatabaseTeam

pytestmark = pytest.mark.postgres

REFUNDS = "Refunds reach the card within five days"


@pytest.fixture
def pooled(server, scratch):
    server.start()
    with behind_pgbouncer(server.new_database(), (OWNER, *LOGINS)) as database:
        yield DatabaseTeam(scratch, database)


def test_sessions_that_share_a_backend_can_repeat_a_statement(pooled):
    with (
        DatabaseSession(pooled.database.url(OWNER), password_for(OWNER)) as one,
        DatabaseSession(pooled.database.url(OWNER), password_for(OWNER)) as other,
    ):
        spaces = [Space(session, "shop") for session in (one, other)]
        assert {space.role() for space in spaces * 10} == {"admin"}


def test_a_listening_service_and_a_command_sync_through_it(pooled):
    first, second = pooled.join("first"), pooled.join("second", "--trust")
    first.start()
    claim = first.remember(REFUNDS)
    eventually(lambda: pooled.holds(REFUNDS))
    pooled.sync(second)
    assert claim in recalled(second, "refunds")
    first.forget(claim)
    eventually(lambda: not pooled.holds(REFUNDS))
