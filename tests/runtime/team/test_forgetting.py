"""What a forgetting means for a team's rules, and for the user's other machines."""

import pytest

from conversations import store_turns
from ctx_runtime.base.errors import InvalidRequest
from memory_calls import ask
from teams import Member


def test_an_agent_cannot_forget_a_rule_that_may_be_active_for_a_teammate(in_git):
    first = in_git.join("first")
    rule = first.remember("Never log card numbers", type="rule")
    in_git.sync(first)
    second = in_git.join("second")
    with pytest.raises(InvalidRequest, match="a team's rule"):
        ask(second, "forget.one", channel="mcp", id=rule, confirm=rule)
    second.forget(rule)


@pytest.mark.postgres
def test_the_users_forgetting_reaches_the_projects_of_their_other_machine(in_database, monkeypatch, home):
    said = "I prefer zanzibarquokka in makefiles"
    laptop = Member(in_database.origin, in_database.scratch / "laptop", "first")
    in_database.connect(laptop, "--user")
    own = laptop.remember(said, scope="user")
    laptop.ctx("team", "sync", "--user")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("CTX_HOME", str(home / "desktop"))
        desktop = in_database.join("first", "--user", folder="desktop")
        store_turns(desktop, [f"Remember: {said}."])
    laptop.forget(own)
    laptop.ctx("team", "sync", "--user")
    monkeypatch.setenv("CTX_HOME", str(home / "desktop"))
    assert desktop.holds("zanzibarquokka")
    assert desktop.ctx("team", "sync", "--user")["erased"] == 1 and not desktop.holds("zanzibarquokka")


def test_a_plan_and_a_refusal_say_who_else_loses_the_record(in_git):
    first = in_git.join("first")
    shared, private = first.remember("Tea is kept dry"), first.remember("Mine alone", sensitivity="private")
    own = first.remember("I prefer tabs in makefiles", scope="user")
    in_git.sync(first)
    assert "loses it too" in first.text("forget", shared, "--dry-run")
    assert "loses it too" in first.refusal("forget", shared) and "loses" not in first.refusal(
        "forget", private
    )
    assert "in all your projects" in first.text("forget", own, "--dry-run")


@pytest.mark.postgres
def test_a_reader_is_told_that_the_team_keeps_its_copy(in_database):
    first = in_database.join("first")
    shared = first.remember("Tea is kept dry")
    in_database.sync(first)
    reader = Member(in_database.origin, in_database.scratch / "second", "second")
    in_database.connect(reader, role="reader")
    assert "loses" not in reader.refusal("forget", shared)
    assert "since you are a reader" in reader.text("forget", shared, "--yes")
