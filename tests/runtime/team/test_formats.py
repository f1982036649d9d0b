"""Version 1 of a team's folder, database and connection file opens whole. The fixture never changes."""

import shutil

import pytest

from ctx_runtime.store.home import project_folder
from ctx_runtime.store.identity import read_identity
from memory_calls import recalled, waiting
from projects import FIXTURES
from teams import FOLDER, Member

VERSION_1 = FIXTURES / "team-1"
FORGOTTEN = next(path.stem for path in (VERSION_1 / "folder").glob("*.md") if "forgotten" in path.read_text())


def assert_whole(member):
    assert member.ctx("team", "sync", "--check")["sent"] == 0
    member.ctx("team", "trust")
    assert len(recalled(member, "refunds")) == len(recalled(member, "key order")) == len(waiting(member)) == 1
    assert {memory["fromTeam"]["author"] for memory in member.memories().values()} == {"first"}
    assert member.call("forget.among", ids=[FORGOTTEN]) == [FORGOTTEN]
    assert member.ctx("kb", "query", "payouts")["hits"][0]["text"] == "Payouts run on Tuesdays."
    assert member.call("skill.get", name="release")["instructions"] == "Tag it."
    task = member.call("context.show", context="Fix the callback")
    assert (task["state"]["progressSummary"], len(task["notes"])) == ("Found the cause", 1)


def test_a_folder_opens_and_is_written_again_with_the_same_bytes(in_git, scratch):
    member = Member(in_git.origin, scratch / "second", "second")
    shutil.copytree(VERSION_1 / "folder", member.root / FOLDER)
    member.repository.commit()
    member.ctx("config", "set", "team.enabled", "true")
    shutil.copy(
        VERSION_1 / "team.json", project_folder(str(member.root), read_identity(member.layout).store_id)
    )
    assert_whole(member)
    for path in (member.root / FOLDER).rglob("*.md"):
        if path.stem != FORGOTTEN:
            path.unlink()
    member.ctx("team", "sync", "--restore")
    assert member.repository.git("status", "--porcelain") == ""


@pytest.mark.postgres
def test_a_dump_of_a_database_opens_and_takes_new_records(in_database):
    team = in_database
    team.database = team.database.server.new_database()
    team.database.query(team.owner.login, (VERSION_1 / "database.sql").read_text("utf-8"))
    member = team.join("second")
    assert_whole(member)
    member.remember("Invoices are kept apart")
    assert team.sync(member)["sent"] == 1
