import json

import pytest

from hook_calls import Conversation, hook, injected, recorded
from projects import FIXTURES

TRACEBACK = (FIXTURES / "errors/python-chained.txt").read_text("utf-8")


def fails(project, session="one", output=TRACEBACK):
    return Conversation(project, session).tool(toolOutput=output, failed=True)


def test_the_deadend_of_this_error_is_found_among_many_that_differ_in_one_name(served):
    for number in range(60):
        served.verified_deadend(f"Retrying order{number}", TRACEBACK.replace("teapot", f"kettle{number}"))
    assert fails(served) == ""
    served.verified_deadend("Reloading the prices", "it still ends in KeyError: 'teapot'")
    assert "Reloading the prices" in (text := fails(served)) and "Retrying" not in text


def test_only_memory_that_may_be_given_is_given(served):
    served.call("memory.deadend", attempt="Unreviewed", reason="KeyError: 'teapot'")
    served.verified("Decided: KeyError: 'teapot' is left to the caller", kind="decision")
    served.ctx("remember", "KeyError: 'teapot' is in the private list", "--sensitivity", "secret")
    assert fails(served) == ""
    served.verified("KeyError: 'teapot' means that the price list is stale")
    assert "is stale" in fails(served)
    served.configure('[recall]\nmode = "manual"\n')
    assert fails(served, "two") == ""


@pytest.mark.parametrize("service_is_up", [True, False])
def test_a_failure_behind_a_pipe_counts_and_a_file_that_was_read_does_not(served, service_is_up):
    served.verified_deadend("Reloading the prices", "it still ends in KeyError: 'teapot'")
    if not service_is_up:
        served.stop()

    def run(command):
        call = {"tool_input": {"command": command}, "tool_response": {"stdout": TRACEBACK}}
        payload = recorded(served, "claude-code/PostToolUse", **call)
        return injected(hook(served, "claude-code", "tool-result", payload, env={"CTX_NO_WAKE": "1"}))

    assert run("cat crash.log | tail") == ""
    assert "Reloading the prices" in run("python b.py 2>&1 | tail")


def test_hidden_failures_count_towards_the_hint_to_keep_what_failed(served):
    talk = Conversation(served)
    for _ in range(3):
        talk.tool(toolInput=json.dumps({"command": "python b.py || true"}), toolOutput=TRACEBACK)
    assert "ctx deadend" in talk.prompt("run the tests")
