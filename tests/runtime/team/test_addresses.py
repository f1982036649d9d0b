"""What is refused before any connection is made."""

import pytest

from ctx_actors.team.session import parameters_for
from ctx_runtime.base.errors import InvalidRequest


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@localhost/ctx",
        "postgresql://me:hun/ter2@localhost/ctx",
        "postgresql://me:hun@ter2@localhost/ctx",
        "postgresql://me:hun?ter2@localhost/ctx",
        "postgresql://me@localhost/ctx?password=hunter2",
        "postgresql://me@localhost/ctx?pass%77ord=hunter2",
        "host=localhost dbname=ctx password=hunter2",
    ],
)
def test_a_password_in_the_address_is_refused_and_not_repeated(url):
    with pytest.raises(InvalidRequest) as refusal:
        parameters_for(url)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "place",
    [
        "db.test/ctx?",
        "localhost,db.test/ctx?",
        "localhost/ctx?host=db.test&",
        "localhost/ctx?hostaddr=192.0.2.1&",
    ],
)
def test_an_address_beyond_this_machine_gets_verified_tls_and_cannot_do_without(place):
    assert parameters_for(f"postgresql://me@{place}connect_timeout=1")["sslmode"] == "verify-full"
    assert parameters_for(f"postgresql://me@{place}sslmode=require")["sslmode"] == "require"
    for mode in ("disable", "allow", "prefer"):
        with pytest.raises(InvalidRequest, match="needs TLS"):
            parameters_for(f"postgresql://me@{place}sslmode={mode}")


@pytest.mark.parametrize(
    "place", ["localhost/ctx", "127.0.0.1:5433/ctx", "[::1]/ctx", "/ctx?host=/run/postgresql"]
)
def test_this_machine_needs_no_tls(place):
    assert "sslmode" not in parameters_for(f"postgresql://me@{place}")
