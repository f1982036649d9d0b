import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from ctx_cli.hosts.registry import HOSTS
from projects import CTX, Project

COMPATIBLE_KEYS = {
    *("projectRoot", "initialized", "settingsPath", "mcpPath", "settingsExists", "mcpExists"),
    *("sessionStartInstalled", "userPromptInstalled", "mcpInstalled", "mcpConflict", "installationNeeded"),
}


@pytest.fixture(autouse=True)
def no_moved_settings(monkeypatch):
    for name in ("OPENCLAW_CONFIG_PATH", *(host.home_variable for host in HOSTS.values())):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def fresh(repository, scratch, home, monkeypatch):
    """A repository with no store, on a machine whose only hosts are Claude Code and Codex."""
    tools = scratch / "tools"
    tools.mkdir()
    (tools / "claude").touch(0o755)
    for program in ("git", "ps"):
        (tools / program).symlink_to(shutil.which(program))
    (home / ".codex").mkdir()
    monkeypatch.setenv("PATH", str(tools))
    return Project(scratch / "shop")


def test_integrate_shows_the_change_and_writes_only_with_apply(project, home):
    inspected = project.ctx("integrate", "claude", "inspect")
    assert inspected.keys() >= COMPATIBLE_KEYS
    assert (inspected["installationNeeded"], inspected["sessionStartInstalled"]) == (True, False)

    planned = project.ctx("integrate", "claude", "install")
    assert not planned["applied"]
    assert inspected["settingsPath"] in planned["targetFiles"]
    assert not any(map(os.path.lexists, planned["targetFiles"]))
    assert "ctx hook claude-code user-prompt" in project.text("integrate", "claude", "install")

    done = project.ctx("integrate", "claude", "install", "--apply")
    assert done["targetFiles"] == planned["targetFiles"]
    assert all(map(os.path.exists, done["targetFiles"]))
    assert all(
        done[key] for key in ("applied", "sessionStartInstalled", "userPromptInstalled", "mcpInstalled")
    )
    assert not done["installationNeeded"]
    assert "missing" not in project.text("integrate", "claude")

    assert "delete .mcp.json" in project.text("integrate", "claude", "uninstall", "--apply")
    assert not (project.root / ".claude").exists()


def test_a_host_with_user_settings_only_is_installed_there_and_answers_alike(project, home):
    done = project.ctx("integrate", "hermes", "install", "--apply")
    assert done.keys() >= COMPATIBLE_KEYS
    assert (done["scope"], done["mcpPath"]) == ("user", str(home / ".hermes/config.yaml"))
    assert done["sessionStartInstalled"]


def test_integrate_names_what_it_refuses(project):
    assert "claude, codex" in project.refusal("integrate", "emacs", "install")
    assert "uninstall" in project.refusal("integrate", "claude", "remove")
    (project.root / ".mcp.json").write_text('{"mcpServers": {"fluffy-context": {"command": "other"}}}')
    assert project.ctx("integrate", "claude", "inspect")["mcpConflict"]
    assert "mcpServers.fluffy-context" in project.refusal("integrate", "claude", "install", "--apply")


@pytest.mark.parametrize("answer", ["", "n\n", "\n"])
def test_setup_writes_nothing_without_a_yes(fresh, answer):
    before = set(fresh.root.iterdir())
    result = json.loads(fresh.run("setup", stdin=answer).stdout)
    assert [host["host"] for host in result["hosts"]] == ["claude", "codex"]
    assert not result["applied"]
    assert set(fresh.root.iterdir()) == before


def test_setup_does_not_wait_on_a_pipe_that_nobody_writes_to(fresh):
    with subprocess.Popen(
        [CTX, "setup"], cwd=fresh.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as setup:
        assert not json.load(setup.stdout)["applied"]


def test_setup_with_yes_connects_the_hosts_and_switches_no_feature_on(fresh):
    result = fresh.ctx("setup", "--yes")
    assert fresh.layout.initialized
    assert not fresh.ctx("integrate", "codex", "inspect")["installationNeeded"]
    assert any("/hooks" in approval for approval in result["approvals"])
    again = fresh.ctx("setup", stdin="y\n")
    assert not any(feature["enabled"] for feature in again["features"])
    assert all(host["targetFiles"] == [] for host in again["hosts"])
    assert "ctx filesystem enable" in fresh.text("setup")


def test_setup_shows_its_plan_then_offers_each_feature(fresh):
    done = fresh.run("setup", stdin="y\ny\n")
    assert ".mcp.json" in done.stderr
    features = json.loads(done.stdout)["features"]
    assert [feature["name"] for feature in features if feature["enabled"]] == ["File activity"]


def test_setup_at_a_terminal_ends_on_what_is_left_to_do(fresh):
    screen, terminal = os.openpty()
    subprocess.run([CTX, "setup", "--yes"], cwd=fresh.root, stdout=terminal, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while chunk := reader.read(4096):
            shown += chunk
    result, end = json.JSONDecoder().raw_decode(shown.decode())
    assert result["applied"] and "/hooks" in shown.decode()[end:]


def test_one_broken_host_does_not_stop_the_others(fresh):
    (fresh.root / ".mcp.json").write_text("{")
    result = fresh.ctx("setup", "--yes")
    assert [host["host"] for host in result["hosts"]] == ["codex"]
    assert ".mcp.json" in result["skipped"][0]["reason"]
    assert ".mcp.json" in fresh.refusal("setup", "--yes", "--host", "claude")


def test_setup_covers_every_worktree_with_one_store(repository, scratch):
    main, linked = Project(scratch / "shop"), Project(scratch / "linked")
    subprocess.run(["git", "worktree", "add", "--quiet", linked.root], cwd=main.root, check=True)
    linked.ctx("setup", "--yes", "--host", "gemini")
    assert (main.store.exists(), linked.store.exists()) == (True, False)
    assert all((each.root / ".gemini/settings.json").exists() for each in (main, linked))

    main.ctx("integrate", "gemini", "uninstall", "--worktrees", "--apply")
    assert not any((each.root / ".gemini").exists() for each in (main, linked))
