"""What is kept of a tool call."""

import pytest

from conversations import START, found, store_turns
from ctx_runtime.model.kinds import TURN_PARTITION
from ctx_runtime.model.turn import RawTurn
from ctx_runtime.sessions.redaction import cleaned
from ctx_runtime.sessions.tool_output import CUT_CHARS
from ctx_runtime.text.signatures import signatures
from planted_keys import planted_keys
from projects import FIXTURES, opened

NOISE = "".join(f"step {n} of the build is done\n" for n in range(80))


def kept(output, tool="Bash", call="make", outcome="ok"):
    turn = cleaned(
        RawTurn(session="s", at=START, role="tool", tool=tool, call=call, text=output, outcome=outcome)
    )
    assert turn is None or cleaned(turn) == turn
    return turn


@pytest.mark.parametrize("path", sorted((FIXTURES / "errors").glob("*.txt")), ids=lambda path: path.stem)
def test_an_error_deep_in_a_log_keeps_its_signature(path):
    log = NOISE + path.read_text("utf-8") + "\n" + NOISE
    turn = kept(log)
    assert signatures(turn.text) == signatures(log) and len(turn.text) <= CUT_CHARS


def test_a_log_keeps_its_ends_its_commits_and_its_size():
    log = f"{NOISE}[main 1a2b3c4] Add the index\n{NOISE}finished"
    turn = kept(log)
    assert turn.text.startswith("step 0") and turn.text.endswith("finished") and len(turn.text) < 250
    assert "\n[main 1a2b3c4] Add the index\n" in turn.text and turn.size == len("make" + log)


def test_a_file_is_known_by_its_name_and_an_answer_that_cannot_be_had_again_stays():
    source = "    raise ValueError('no')\nValueError: quoted in a docstring\n" * 20
    assert kept(source, "Read", "src/pay.py").searched == "src/pay.py\n[…]"
    assert "KeyError: 'sku'" in kept(f"{NOISE}   401→KeyError: 'sku'\n{NOISE}", "Read", "build.log").text
    assert kept(source, "Task").text == source.strip()
    assert kept("two\nlines", "Read").text == "two\nlines"


@pytest.mark.parametrize("outcome", ["ok", "failed"])
def test_no_cut_leaves_a_part_of_a_secret(outcome):
    for pasted, secret in planted_keys().values():
        for padding in (55, 225):
            lead = "error: " + "x " * (padding // 2)
            for log in (
                f"{lead}{pasted}\n{NOISE}",
                f"{NOISE}{lead}{pasted}\n{NOISE}",
                f"{NOISE}{lead}{pasted}",
            ):
                text = kept(log, outcome=outcome).text
                assert secret[-12:] not in text and secret[:20] not in text


@pytest.mark.parametrize(
    ("tool", "call", "is_ours"),
    [
        ("Bash", "cd src && ctx search x", True),
        ("Bash", "(CTX_HOME=/x uv run ctx --format text status)", True),
        ("Bash", 'echo "$(ctx pack)"', True),
        ("Bash", '"C:\\tools\\ctx.exe" status', True),
        ("mcp__plugin_memory_ctx__context_search", "query: x", True),
        ("fluffy-context-context_search", "query: x", True),
        ("Write", "load.go\ncontent: func Load(\n\tctx context.Context,\n) {}", False),
        ("Edit", "notes.md\nnew_string: Run this:\nctx search x", False),
        ("Bash", "cat > a.sh <<'EOF'\nctx status\nEOF", False),
        ("Bash", "grep -n Load\\(ctx context *.go", False),
        ("Bash", 'git commit -m "Pass it on; ctx is now first"', False),
        ("mcp__ide__edit", "text: func (s *S) Do(ctx workflow) {\n ctx context.Context", False),
    ],
)
def test_only_a_call_that_runs_ctx_is_dropped(tool, call, is_ours):
    assert (kept("out", tool, call) is None) == is_ours


def test_tool_output_ranks_below_what_was_said(served):
    listing = {"role": "tool", "tool": "Bash", "call": "ls", "text": "quince.py quince_test.py quince.md"}
    store_turns(served, [listing], session="a")
    store_turns(served, ["We keep the quince table in the second database, next to the orders."], first=1)
    assert found(served, "quince") == ["1", "0"]


def test_a_pasted_log_adds_a_bounded_number_of_postings_and_leaves_none(project):
    store_turns(project, ["INFO worker done\n" * 1300] * 2)
    project.call("forget.records", ids=[project.call("session.show", id="chat")["turns"][0]["id"]], yes=True)
    with opened(project) as store:
        holders, repeats = store.index.corpus.postings(TURN_PARTITION, ["worker"])["worker"]
    assert len(holders) == 1 and set(repeats) == set(holders) and len(repeats) < 20
