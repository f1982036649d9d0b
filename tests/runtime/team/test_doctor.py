"""What `ctx doctor` and `ctx status` say of a team."""

import json
import select
import socket
from pathlib import Path

import pytest

from ctx_runtime.base.settings import TEAM
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.team.connection import KEPT_PASSWORD, Team, save
from projects import eventually
from teams import FOLDER


def findings(project, **options):
    report = json.loads(project.run("doctor", **options).stdout)
    found = [finding for finding in report["findings"] if finding["check"] == "team"]
    assert all(finding["remedy"] for finding in found) and len(found) == len(report["findings"])
    assert report["healthy"] == all(finding["level"] == "warning" for finding in found)
    return [f"{finding['level']}: {finding['message']}; {finding['remedy']}" for finding in found]


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening


def connect(project, listener, credential=None):
    project.call("note.add", message="so that there is a store")
    url = f"postgresql://first@127.0.0.1:{listener.getsockname()[1]}/shop"
    save(project.layout, Team(url=url, project="shop", credential=credential))
    SettingsFiles(project.layout).set(TEAM, True)


def test_what_keeps_a_login_from_working_is_named_without_a_connection(project, listener, scratch, home):
    connect(project, listener, "env:TEAM_PASSWORD")
    assert findings(project, env={"TEAM_PASSWORD": "dummy"}) == []
    (scratch / "psycopg.py").write_text("raise ImportError")
    extra, password = findings(project, env={"PYTHONPATH": str(scratch)})
    assert "fluffy-context[team]" in extra and password.endswith("is not set; export TEAM_PASSWORD")
    connect(project, listener, KEPT_PASSWORD)
    [gone] = findings(project)
    assert gone.startswith("problem") and "--password-stdin" in gone
    next(home.rglob("team.json")).write_text("{")
    [unreadable] = findings(project)
    assert "team.json is unreadable" in unreadable and "ctx team connect" in unreadable
    assert select.select([listener], [], [], 0)[0] == []


def test_the_services_complaint_is_passed_on_once(project, listener):
    connect(project, listener)
    listener.close()
    project.start()
    [complaint] = eventually(lambda: findings(project))
    assert complaint.startswith("warning: the service cannot sync") and "out of reach" in complaint


def test_a_file_with_a_fault_is_named_before_a_sync_and_after(in_git):
    member = in_git.join("first")
    file = Path(member.root, FOLDER, member.remember("Tea is kept dry") + ".md")
    member.ctx("team", "sync")
    assert findings(member) == []
    sound = file.read_text()
    file.write_text(sound.replace("---\n", "---\n[\n", 1))
    before = member.files()
    [unsynced] = findings(member)
    assert f"{FOLDER}/{file.name}" in unsynced and member.files() == before
    member.run("team", "sync")
    assert findings(member) == [unsynced]
    file.write_text(sound)
    assert findings(member) == []


def test_status_names_the_team_and_counts_what_waits(in_git, project):
    assert "Sharing" not in project.text("status") and "team" not in project.ctx("status")
    first, second = in_git.join("first"), in_git.join("second")
    theirs = [first.remember(text) for text in ("Tea is kept dry", "Refunds take five days")]
    first.ctx("kb", "import", "--source", "s", "--create-source", "--stdin", stdin="# Tins\n\nRinse them.\n")
    second.call("memory.learn", statement="A candidate of this store's own")
    in_git.sync(first)
    in_git.sync(second)
    assert f"Sharing with git:{FOLDER}; none of its records wait." in first.text("status")
    assert f"Sharing with git:{FOLDER}; 4 of its records wait" in second.text("status")
    second.ctx("review", theirs[0], "reject")
    second.start()
    assert second.ctx("status")["team"]["waitingCount"] == second.status()["waitingCount"] == 3
