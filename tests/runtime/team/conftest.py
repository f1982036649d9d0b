import pytest

from teams import LOGINS, DatabaseTeam, GitTeam


@pytest.fixture(scope="session")
def server():
    from postgres import running_server

    with running_server(LOGINS) as running:
        yield running


@pytest.fixture
def in_database(server, scratch):
    server.start()
    return DatabaseTeam(scratch, server.new_database())


@pytest.fixture
def in_git(scratch):
    return GitTeam(scratch)


@pytest.fixture(params=["in_git", pytest.param("in_database", marks=pytest.mark.postgres)])
def team(request):
    """For what must hold whichever way a team shares."""
    return request.getfixturevalue(request.param)
