"""A command that an agent's host runs is the agent's, and not the user's."""

import pytest

from ctx_ipc.host_variables import SHELL_VARIABLES
from ctx_runtime.base.errors import InvalidRequest
from memory_calls import ask, govern, key, remember
from terminal import on_a_terminal

AGENT = {"CODEX_THREAD_ID": "0199aaaa"}
RULE = "Never edit a migration that has run"


def rules(project):
    return project.call("hook.rules")["text"]


@pytest.mark.parametrize(("variable", "host"), SHELL_VARIABLES.items())
def test_a_rule_from_any_hosts_shell_is_proposed_and_names_that_host(project, monkeypatch, variable, host):
    monkeypatch.setenv(variable, "1")
    rule, fact = remember(project, RULE, type="rule", source="user"), remember(project, "Staging is slow")
    assert [(m["status"], m["source"]) for m in (rule, fact)] == [
        ("candidate", "agent"),
        ("verified", "agent"),
    ]
    [proposed] = ask(project, "memory.history", id=key(rule))["entries"]
    assert proposed["by"] == {"channel": "shell", "host": host}
    assert remember(project, RULE, type="rule", scope="user")["status"] == "candidate"
    with pytest.raises(InvalidRequest, match="only the user"):
        govern(project, rule, "verify")
    assert rules(project) == ""


def test_naming_a_conversation_does_not_make_a_person_an_agent(project, monkeypatch):
    monkeypatch.setenv("CTX_SESSION", "mine")
    assert remember(project, RULE, type="rule")["status"] == "verified"


def test_an_agent_switches_features_off_but_not_on(project):
    for command in ("capture enable", "config set extraction.auto_approve true", "team connect git"):
        assert "only the user" in project.refusal(*command.split(), env=AGENT)
    assert project.ctx("capture", "enable")["enabled"]
    assert not project.ctx("capture", "disable", env=AGENT)["enabled"]


def test_a_person_who_answers_at_a_terminal_counts_even_in_an_agents_environment(project):
    remember(project, RULE, type="rule", channel="mcp")
    assert "only the user" in project.run("review", "-i", stdin="a\n", env=AGENT).stderr
    assert "Proposed by an agent" in on_a_terminal(project, "review", "-i", typed="a\n", env=AGENT)
    assert RULE in rules(project)
    on_a_terminal(project, "capture", "enable", typed="y\n", env=AGENT)
    assert project.call("session.capture")["enabled"]


@pytest.mark.parametrize("approve", ["review {} approve", "knowledge verify {}"])
def test_a_candidate_that_would_retire_a_rule_quotes_it_at_every_step(project, approve):
    rule = remember(project, RULE, type="rule")
    learned = ask(project, "memory.learn", channel="mcp", statement="Builds are slow", supersedes=[key(rule)])
    assert learned["retiresRules"] == [RULE]
    assert f"Approving this retires the rule: {RULE}" in project.text("review")
    command = approve.format(key(learned)).split()
    assert "only the user" in project.refusal(*command, env=AGENT)
    assert f"That retired the rule: {RULE}" in project.text(*command)
    assert rules(project) == ""
    ask(project, "forget.records", ids=[key(rule)], yes=True)
    assert RULE.encode() not in project.journal_bytes()
