"""What is given before a tool runs, to a subagent, and when the agent stops."""

import pytest

from ctx_ipc.host_event import REMINDER_OPENING
from ctx_runtime.compiler.hints import EDITS_DUE
from memory_calls import govern, key, relayed, remember

REASON = "it upgrades webpack and breaks the build"
FACT = "Amounts are whole cents"


def before(project, tool="Bash", session_id="s", **arguments):
    return relayed(project, "PreToolUse", session_id=session_id, tool_name=tool, tool_input=arguments)


def test_a_deadend_comes_once_before_the_command_that_it_names(project):
    deadend = remember(
        project, "Running `npm audit fix --force`", type="deadend", reason=f"{REASON}; `npm ci`"
    )
    project.call("memory.deadend", attempt="npm test", reason="only a candidate")
    for other in ("npm audit", "npm ci", "npm test", "echo 'npm audit fix --force'"):
        assert before(project, command=other) == ""
    command = "cd web && CI=1 npm audit fix --force | tail"
    assert REASON in before(project, command=command)
    assert before(project, command=command) == ""
    assert REASON in before(project, session_id="next", command=command)
    govern(project, deadend, "archive")
    assert before(project, session_id="last", command=command) == ""


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "src/pay.py"}),
        ("Edit", {"file_path": "src/pay.py", "old_string": "1", "new_string": "2"}),
        ("Bash", {"command": "cd src && sed -n 1,80p pay.py"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Update File: src/pay.py\n@@\n*** End Patch"}),
    ],
)
def test_what_is_tied_to_a_file_comes_once_at_its_first_read_or_edit(project, tool, arguments):
    remember(project, FACT, evidence=["src/pay.py"])
    remember(project, "Unrelated", paths=["docs"])
    assert before(project, command="grep -n pay src/pay.py; pytest src/pay.py") == ""
    assert before(project, "Write", file_path="notes.md", content="src/pay.py") == ""
    text = before(project, tool, **arguments)
    assert f"src/pay.py: {FACT}" in text and "Unrelated" not in text
    assert before(project, "Edit", file_path=str(project.root / "src/pay.py")) == ""


def test_a_memory_that_names_a_symbol_comes_with_the_file_that_defines_it(project):
    (project.root / "src/tax.py").write_text("def round_levy(cents):\n    return cents\n")
    memory = remember(project, "`round_levy` takes whole cents")
    assert before(project, "Read", file_path="src/pay.py") == ""
    assert key(memory) in before(project, "Read", file_path="src/tax.py")


def test_a_file_brings_its_best_few_and_never_the_rest(project):
    deadend = remember(project, "Floats for money", type="deadend", reason="drift", evidence=["src/pay.py"])
    facts = [remember(project, f"Fact {word}", paths=["src/pay.py"]) for word in ("one", "two", "three")]
    folder = remember(project, "All of this is typed", paths=["src/"])
    hidden = remember(project, "The key is in the vault", paths=["src/pay.py"], sensitivity="secret")
    text = before(project, "Read", file_path="src/pay.py")
    given = [memory for memory in (deadend, *facts, folder, hidden) if key(memory) in text]
    assert given == [deadend, *facts[1:]]
    assert before(project, "Read", file_path="src/pay.py") == ""
    assert key(folder) in before(project, "Write", file_path="src/new.py")
    project.configure('[recall]\nmode = "manual"\n')
    assert before(project, "Read", session_id="next", file_path="src/pay.py") == ""


def test_a_subagent_gets_the_rules_and_the_task_and_uses_up_nothing_of_its_parents(project):
    remember(project, "Write tests first", type="rule")
    remember(
        project, "Raising the pool size", type="deadend", reason="FATAL: too many clients already is a leak"
    )
    project.ctx("checkpoint", "--title", "Refunds", "--progress", "Half")
    relayed(project, "SessionStart")
    opening = relayed(project, "SubagentStart", agent_id="a1")
    assert "Write tests first" in opening and "Refunds" in opening and "ctx checkpoint" not in opening
    failure = {"tool_name": "Bash", "error": "Exit code 1\nFATAL: too many clients already"}
    given = [
        relayed(project, "PostToolUseFailure", agent_id=who, **failure) for who in ("a1", "a1", "a2", None)
    ]
    assert ["is a leak" in text for text in given] == [True, False, True, True]


def edit(project, times, **payload):
    # Only a store that has been written has the index in which work is counted.
    remember(project, FACT)
    for number in range(times):
        relayed(project, "PostToolUse", tool_name="Edit", tool_input={"file_path": f"{number}.py"}, **payload)


def stop(project, active=False):
    return relayed(project, "Stop", stop_hook_active=active, last_assistant_message="Done")


def test_much_unsaved_work_brings_one_reminder_and_never_a_second(project):
    edit(project, EDITS_DUE - 1)
    assert stop(project) == ""
    edit(project, 1, agent_id="a1")
    assert stop(project, active=True) == ""
    reminder = stop(project)
    assert reminder.startswith(REMINDER_OPENING) and "ctx checkpoint --title" in reminder
    relayed(project, "SessionStart", source="compact")
    assert stop(project) == ""


@pytest.mark.parametrize(
    "command",
    [
        ("checkpoint", "--title", "Refunds", "--progress", "Half"),
        ("config", "set", "recall.stop_reminder", "false"),
        ("capture", "enable"),
    ],
)
def test_there_is_no_reminder_of_saved_or_captured_work_or_when_it_is_off(project, command):
    edit(project, EDITS_DUE - 1)
    project.ctx(*command)
    edit(project, 1)
    assert stop(project) == ""
