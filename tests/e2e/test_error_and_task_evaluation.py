import json
import re

import pytest

from ctx_runtime.base.endpoint import Endpoint
from ctx_runtime.extraction.choice import Llm, choose
from evaluation import errors, tasks
from mock_chat import MockChat

PADDING = "and we went over the rest of the plan for the week, item by item, " * 6
FACTS = {
    "port": "The billing service listens on port 40117 in staging.",
    "long": f"As for the zeppelin, {PADDING}its hangar code is 7731.",
    "far": "Ann keeps the spare key under the blue flowerpot.",
}


def row(output, name):
    return re.search(rf"^{name} +(\d+) +(\S+)", output, re.MULTILINE).groups()


def transcript(*calls):
    for number, (command, output, failed) in enumerate(calls):
        use = {"type": "tool_use", "id": str(number), "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": str(number), "content": output, "is_error": failed}
        yield from (json.dumps({"message": {"content": [block]}}) + "\n" for block in (use, result))


def test_errors_are_counted_once_and_asked_about_as_known_and_as_unknown(tmp_path, capsys):
    calls = [
        ("python a.py", "ModuleNotFoundError: No module named 'quince'", True),
        ("python -m quince | tail", "/usr/bin/python3: No module named quince", False),
        ("ls depot", "ls: depot: No such file or directory", True),
        # This says too little to be recalled.
        ("python t.py", "AssertionError: 4 != 0", True),
        ("cat old.log | tail", "KeyError: 'teapot'", False),
    ]
    (tmp_path / "one.jsonl").write_text("".join(transcript(*calls)) + "not JSON\n")
    errors.main([str(tmp_path)])
    output = capsys.readouterr().out
    assert row(output, "a known error gets its Deadend") == ("3", "67%")
    assert row(output, "another error gets nothing") == ("3", "100%")


@pytest.mark.parametrize("main", [errors.main, tasks.main])
def test_a_missing_file_is_named(main, tmp_path):
    with pytest.raises(SystemExit, match=r"gone\.json"):
        main([str(tmp_path / "gone.json")])


@pytest.fixture
def task_set(tmp_path):
    chatter = [
        (f"c{number}", f"We must move module_{number} to package_{number * 7}, because it is slow.")
        for number in range(400)
    ]
    # Next to the best hit, the long one is seen only as a preview.
    port, long, far = FACTS.items()
    rivals = [(f"r{number}", f"Which port does billing use on staging, team {number}?") for number in (1, 2)]
    said = [*chatter[:20], *rivals, *chatter[20:40], port, long, *chatter[40:80], far, *chatter[80:]]
    turns = [
        {"id": key, "at": 1_790_000_000 + place, "role": "assistant", "text": text}
        for place, (key, text) in enumerate(said)
    ]
    asked = "which port does billing use on staging?"
    queries = [
        {"text": asked, "relevant": ["port"]},
        {"text": asked, "relevant": ["port", "far"], "critical": ["port"]},
        {"text": asked, "relevant": ["far"]},
        {"text": asked, "relevant": ["long"]},
    ]
    (path := tmp_path / "set.json").write_text(
        json.dumps({"conversations": [{"turns": turns, "queries": queries}]})
    )
    return str(path)


def test_rules_decide_the_clear_cases_and_without_a_model_the_rest_is_undecided(task_set, capsys):
    tasks.main([task_set])
    output = capsys.readouterr().out
    for outcome in ("success", "partial success", "failure", "undecided"):
        assert row(output, outcome) == ("1", "4")
    assert (row(output, "missed critical facts"), row(output, "judge calls")) == (("1", "4"), ("0", "5"))
    assert "No judge" in output


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ([{"verdicts": ["held"]}], "success"),
        ([(400, {}), {"verdicts": ["missed"]}], "failure"),
        (["I cannot tell"], "undecided"),
    ],
)
def test_the_configured_model_judges_only_the_unclear_case(task_set, capsys, answers, outcome):
    with MockChat() as chat:
        chat.answers += answers
        choose(Llm(model="judge", endpoint=Endpoint(url=f"{chat.url}/chat/completions"), since="2026-01-01"))
        tasks.main([task_set])
    output = capsys.readouterr().out
    assert row(output, outcome)[0] == ("1" if outcome == "undecided" else "2")
    assert row(output, "judge calls") == ("1", "5") and len(chat.requests) == len(answers)
    assert json.loads(chat.requests[0]["messages"][-1]["content"])["fact"] == FACTS["long"]
