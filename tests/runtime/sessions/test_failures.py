import pytest

from ctx_runtime.model.turn import Turn
from ctx_runtime.sessions.failures import MOST_STEPS, Fix, failures_in

NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
BAD_KEY = "KeyError: 'currency'"


def ran(command, output="", failed=False):
    return {"tool": "Bash", "call": command, "text": output, "outcome": "failed" if failed else "ok"}


def failed(command, output=NO_YAML):
    return ran(command, output, failed=True)


def edited(path, outcome="ok"):
    return {"tool": "Edit", "call": path, "paths": (path,), "outcome": outcome}


def failures(*steps):
    common = {"session": "s", "at": "2026-08-01T09:00:00Z", "role": "tool", "origin": "import"}
    turns = [Turn(turn_id=f"turn-{n}", **common, **step) for n, step in enumerate(steps)]
    return list(failures_in(turns))


def fixes(*steps):
    return [failure.fix for failure in failures(*steps)]


@pytest.mark.parametrize("message", ["expected 1200 cents, got 1250", "404 != 200", "no luck"])
def test_an_error_keeps_its_numbers(message):
    [failure] = failures(failed("make test", f"running 3 checks\nAssertionError: {message}"))
    assert failure.message == message


def test_a_fix_is_what_changed_after_the_last_run_that_had_the_error():
    found = fixes(
        failed("pytest"),
        edited("wrong_guess.py"),
        failed("pytest -x"),
        ran("cat setup.cfg"),
        ran("python -c 'import sys'"),
        edited("refused.py", "failed"),
        ran("pip install pyyaml"),
        ran("pytest -x 2>&1 | tail -3", "4 passed"),
    )
    assert [(fix.edited, fix.commands) for fix in found] == [((), ("pip install pyyaml",))] * 2


def test_each_error_of_a_chain_has_its_own_fix():
    steps = failed("make"), ran("uv add pyyaml"), failed("make", BAD_KEY), edited("pay.py"), ran("make")
    assert fixes(*steps) == [Fix((), ("uv add pyyaml",)), Fix(("pay.py",), ())]
    assert fixes(*steps[:-1]) == [None, None]


@pytest.mark.parametrize(
    "again",
    ["python3 tool.py", ".venv/bin/python tool.py", "uv run python tool.py", "cd api && A=1 python tool.py"],
)
def test_another_way_of_running_the_command_is_a_fix(again):
    assert fixes(failed("python tool.py"), ran(again)) == [Fix((), (), again)]


@pytest.mark.parametrize(
    "later",
    [
        ran("pytest tests/other.py", "1 passed"),
        ran("pytest --version"),
        ran("pip install pytest"),
        ran("pytest | grep passed"),
        ran("pytest | tail -1", "2 failed, 1 passed in 0.3s"),
        ran("pytest") | {"outcome": "pending"},
    ],
)
def test_a_run_that_proves_nothing_ends_no_error(later):
    assert fixes(failed("pytest"), edited("a.py"), later)[0] is None


def test_a_pass_long_afterwards_has_no_one_cause():
    edits = [edited(f"{n}.py") for n in range(MOST_STEPS)]
    assert fixes(failed("make"), *edits, ran("make")) == [None]


def test_empty_searches_refusals_and_quoted_errors_are_no_failures():
    refusal = failed("make deploy", "The user doesn't want to proceed with this tool use.")
    assert fixes(failed("grep -r yaml .", ""), refusal, ran("cat old.log | tail", NO_YAML)) == []
