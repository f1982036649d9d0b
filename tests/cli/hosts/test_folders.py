"""A host is one folder: a new one is added to a copy of the package, and used through the commands."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ctx_cli
import generated
from ctx_cli.hosts.hooks.adapters import adapter_for, event_named
from ctx_cli.hosts.registry import HOSTS
from hook_calls import hook
from projects import FIXTURES

FACT = "Verify the webhook signature on the raw body"


@pytest.fixture
def acme(scratch, monkeypatch):
    """Every command then runs from the copy, which differs only by the folder `hosts/acme`."""
    package = shutil.copytree(Path(ctx_cli.__file__).parent, scratch / "copy" / "ctx_cli")
    shutil.copytree(FIXTURES / "new-host", package / "hosts" / "acme")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))


def test_a_new_host_is_found_installed_checked_and_removed(project, home, acme):
    (home / ".acme").mkdir()
    assert "acme" in [host["host"] for host in project.ctx("setup")["hosts"]]
    assert "acme" in project.output("integrate", "--help")

    assert project.ctx("integrate", "acme", "install", "--apply")["userPromptInstalled"]
    settings = json.loads((project.root / ".acme/settings.json").read_text())
    assert "ctx hook acme user-prompt" in settings["hooks"]["Ask"][0]["hooks"][0]["command"]
    assert "fluffy-context" in settings["mcpServers"]
    (project.root / ".acme/skills/ctx/SKILL.md").unlink()
    assert "acme: Missing" in project.text("doctor", "--host", "acme")

    project.ctx("integrate", "acme", "uninstall", "--apply")
    assert not (project.root / ".acme/settings.json").exists()


def test_a_new_host_s_hook_answers_in_its_own_shape(served, acme):
    served.verified(FACT)
    assert FACT in hook(served, "acme", "Ask", {"question": "why is the webhook signature wrong?"})["say"]


def test_a_new_host_names_its_own_editing_tool(served, acme):
    hook(served, "acme", "Did", {"session_id": "s", "tool_name": "look"})
    hook(served, "acme", "Did", {"session_id": "s", "tool_name": "scribble"})
    served.stop()
    assert served.journal_bytes().count(b"conversation.worked") == 1


def test_a_new_host_s_transcripts_instruction_files_and_proxy_settings_are_used(served, home, acme):
    line = {"cwd": str(served.root), "n": 1, "time": 1_700_000_000, "asked": "run the checks"}
    (home / ".acme").mkdir()
    (home / ".acme/one.log").write_text(json.dumps(line) + "\n")
    assert served.ctx("sessions", "import", home / ".acme/one.log", "--dry-run")["imported"] == 1
    assert served.ctx("sessions", "import", "--host", "acme")["imported"] == 1

    (served.root / "ACME.md").write_text("Be brief.")
    assert ["acme"] in [file["hosts"] for file in served.ctx("memory", "files")["files"]]

    address = served.ctx("connect", "acme", "--apply")["address"]
    assert json.loads((home / ".acme/settings.json").read_text())["api"] == address


def test_a_new_host_s_variables_are_in_what_is_generated_for_the_clients(acme):
    script = "from generated.hosts import pages; print(*pages().values())"
    scripts = Path(generated.__file__).parents[1]
    assert b"ACME_SESSION" in subprocess.check_output([sys.executable, "-c", script], cwd=scripts)


def test_a_hook_imports_no_host_but_its_own_and_only_its_adapter(project):
    # With -v the interpreter lists every import, and CTX_DEBUG leaves stderr open.
    done = subprocess.run(
        [sys.executable, "-v", "-m", "ctx_cli", "hook", "gemini", "BeforeAgent"],
        cwd=project.root,
        env=os.environ | {"CTX_DEBUG": "1"},
        input="{}",
        capture_output=True,
        text=True,
    )
    lines = done.stderr.splitlines()
    modules = {line.split("'")[1] for line in lines if line.startswith("import 'ctx_cli.hosts.")}
    others = {name for name in modules if not name.startswith("ctx_cli.hosts.hooks")}
    assert others == {"ctx_cli.hosts.gemini", "ctx_cli.hosts.gemini.hook"}


@pytest.mark.parametrize("folder", HOSTS)
def test_both_names_of_a_host_lead_to_its_folder(folder):
    host = HOSTS[folder]
    assert (host.name, adapter_for(host.adapter.name)) == (folder, host.adapter)


@pytest.mark.parametrize("name", ["core", "hooks", "folders", "", "claude.hook", "../claude"])
def test_what_is_not_a_host_folder_has_no_adapter(name):
    assert adapter_for(name) is None


def test_an_event_may_be_named_as_another_host_names_it():
    assert event_named("stop", adapter_for("cursor")) == "turn-end"
    assert event_named("sunrise", adapter_for("cursor")) is None
