import gzip
import json

import pytest

from ctx_gateway.proxy.conversations import anchors_of
from ctx_gateway.proxy.dialects import DIALECTS, Slot, ToolResult
from ctx_gateway.proxy.reply_reader import ReplyReader
from hosts.mock_model import _PROTOCOLS, ANSWER, ToolCall, _server_sent


@pytest.mark.parametrize("path", DIALECTS)
@pytest.mark.parametrize("call", [None, ToolCall("run", {})])
def test_an_answer_is_heard_however_it_is_cut_or_packed(path, call):
    whole, events = _PROTOCOLS[path](call, 1)
    stream = "".join(map(_server_sent, events)).replace("\n", "\r\n").encode()
    for content, kind in ((json.dumps(whole).encode(), "application/json"), (stream, "text/event-stream")):
        for encoding, sent in (("", content), ("gzip", gzip.compress(content))):
            reader = ReplyReader(DIALECTS[path], kind, encoding)
            for start in range(0, len(sent), 7):
                reader.feed(sent[start : start + 7])
            reader.finish()
            assert (reader.answer, reader.calls_tool) == ("" if call else ANSWER, bool(call))


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Process exited with code 3\nOutput:\nboom", True),
        ('{"output": "boom", "metadata": {"exit_code": 1}}', True),
        ("running\nTraceback (most recent call last):\n  File", True),
        ("TypeError: x is not a function", True),
        ('{"error": "no such file"}', True),
        ('{"error": null, "rows": 3}', False),
        ("Exit code: 0\nTraceback (most recent call last):", False),
        ("src/a.py: raise ValueError('error')", False),
    ],
)
def test_a_tool_result_with_no_flag_is_judged_by_its_text(output, failed):
    assert ToolResult(Slot({"output": output}, "output"), "1", None, None).failed is failed


def test_a_message_is_recognised_whatever_notes_and_cache_marks_its_host_adds():
    def anchors(content):
        return anchors_of(
            "", DIALECTS["/messages"].read({"messages": [{"role": "user", "content": content}]}).entries
        )

    marked = [
        {"text": "<system-reminder>It is noon</system-reminder>"},
        {"text": "Why?", "cache_control": {}},
    ]
    assert anchors(marked) == anchors("Why?") != anchors("How?")


@pytest.mark.parametrize(
    ("name", "arguments", "output", "failed"),
    [
        ("read_file", {"path": "crash.log"}, "Traceback (most recent call last):\nexit code 1", False),
        ("shell", '{"command": "cat crash.log"}', "KeyError: 'teapot'", False),
        ("read_file", {"path": "gone.log"}, "Error: no such file", True),
        ("shell", '{"command": "python app.py"}', "KeyError: 'teapot'", True),
    ],
)
def test_an_error_in_a_file_that_was_read_is_no_failure(name, arguments, output, failed):
    assert ToolResult(Slot({"output": output}, "output"), "1", name, arguments).failed is failed


@pytest.mark.parametrize(
    ("parts", "typed"),
    [
        (["<task-notification>The build ended</task-notification>"], []),
        (['<hook_prompt hook_run_id="stop:1">Run the tests</hook_prompt>'], []),
        (["# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>Be brief</INSTRUCTIONS>", "Why?"], ["Why?"]),
        (["Continue if you have next steps, or stop and ask"], [""]),
        (["This session is being continued from a previous conversation. Summary: ...", "Why?"], ["Why?"]),
    ],
)
def test_a_hosts_own_message_is_no_prompt(parts, typed):
    message = {"role": "user", "content": [{"type": "text", "text": part} for part in parts]}
    assert [entry.typed for entry in DIALECTS["/messages"].read({"messages": [message]}).entries] == typed
