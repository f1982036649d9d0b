"""What the person sees: text on a terminal, a line from the hooks, and pointers to the right command."""

import json
import subprocess

import pytest

from hook_calls import Conversation, hook, injected
from memory_calls import ask, key, remember
from terminal import on_a_terminal

FACT = "Invoice rounding uses half-even mode"


def test_interactive_setup_sets_text_for_a_terminal_and_for_nothing_else(project):
    project.ctx("setup", "--yes", "--host", "claude")
    assert json.loads(on_a_terminal(project, "memories"))["memories"] == []
    assert "ctx is set up" in on_a_terminal(project, "setup", "--host", "codex", typed="y\n" + "n\n" * 20)
    assert on_a_terminal(project, "memories").startswith("None.")
    assert project.ctx("memories")["memories"] == []
    for flags, env in ((["--json"], {}), ([], {"CODEX_THREAD_ID": "1"})):
        assert json.loads(on_a_terminal(project, "memories", *flags, env=env))["memories"] == []


def test_a_hook_tells_the_user_what_it_gave_and_what_waits(served):
    def said(host, event, **payload):
        return hook(served, host, event, {"session_id": host, "cwd": str(served.root)} | payload)

    assert "systemMessage" not in said("codex", "session-start")
    remember(served, "Never edit a migration", type="rule")
    remember(served, f"{FACT}\x1b[2J")
    served.call("memory.learn", statement="Staging is slow")
    served.call("context.checkpoint", title="Refunds", progressSummary="Began")
    line = said("claude", "session-start")["systemMessage"]
    assert line == "ctx: gave the task, 1 rule; 1 candidate awaits `ctx review`"
    reply = said("claude", "user-prompt", prompt="How does invoice rounding work?")
    assert FACT in injected(reply) and reply["systemMessage"] == f'ctx: gave 1 Memory ("{FACT}\ufffd[2J")'
    assert said("claude", "user-prompt", prompt="Tell me about herons") == {}
    assert list(said("cursor", "session-start")) == ["additional_context"]
    served.configure("[recall]\ntell_user = false\n")
    assert list(said("gemini", "session-start")) == ["hookSpecificOutput"]


def test_usage_counts_what_hooks_and_an_agents_shell_gave_and_not_what_a_person_read(served):
    helped = key(remember(served, FACT))
    served.verified_deadend("Retrying when the postgres pool is exhausted", "it is capped")
    remember(served, "Staging resets every night")
    talk = Conversation(served)
    hooks = [talk.start(), talk.prompt("How does invoice rounding work?"), talk.prompt("And herons?")]
    hooks.append(talk.tool(toolName="Bash", failed=True, toolOutput="postgres pool is exhausted"))
    served.text("search", "staging")
    printed = served.output("search", "invoice", "--format", "text", env={"GEMINI_CLI": "1"})
    ask(served, "memory.feedback", id=helped, verdict="helped")
    assert served.ctx("usage")["given"] == {
        "byChannel": {
            "hook": {"replies": 2, "chars": len("".join(hooks))},
            "shell": {"replies": 1, "chars": len(printed) - 1},
        },
        "chars": len("".join(hooks) + printed) - 1,
        "conversations": 1,
        "memories": 2,
        "memoriesUsed": 1,
    }
    assert "Memories given: 2" in served.text("usage")


def test_after_git_clean_every_way_in_points_to_restore(project):
    remember(project, FACT)
    subprocess.run(["git", "clean", "-xfdq"], cwd=project.root, check=True)
    for command in ("orient", "search invoice", "config show"):
        assert "`ctx restore`" in project.refusal(*command.split())
    assert "`ctx restore`" in project.run("status").stderr
    started = hook(project, "claude", "session-start", {"cwd": str(project.root)})
    assert "`ctx restore`" in injected(started) and "`ctx restore`" in started["systemMessage"]
    assert "`ctx restore`" in project.text("setup", "--yes", "--host", "claude")
    project.ctx("restore")
    assert FACT in project.text("memories")
    project.ctx("purge", "--confirm", project.ctx("purge", "--plan")["confirmToken"])
    assert "restore" not in project.refusal("orient")


@pytest.mark.parametrize(
    ("word", "command"),
    [("uninstall", "ctx integrate all uninstall"), ("list", "ctx memories"), ("done", "ctx context done")],
)
def test_a_word_that_people_try_names_its_command(project, word, command):
    assert command in project.refusal(word)
