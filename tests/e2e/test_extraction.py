import json

import pytest

from conversations import files_holding, store_turns
from ctx_cli.extraction import handlers
from ctx_cli.extraction.doctor import examine_llm
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.settings import CAPTURE, setting_named
from ctx_runtime.store.config import SettingsFiles
from mock_chat import MockChat, memories, memory
from projects import eventually

SAID = "The staging database listens on port 5544"
FOUND = memories(memory(SAID, "listens on port 5544"))
KEY = "dummy-chat-key"


@pytest.fixture
def model(project):
    SettingsFiles(project.layout).set(CAPTURE, True)
    with MockChat() as server, project.client("cli") as client:
        handlers.set_llm(client, {"url": server.url, "model": "small"})
        yield server


def configure(project, **settings):
    for name, value in settings.items():
        SettingsFiles(project.layout).set(setting_named(f"extraction.{name}"), value)


def converse(project, session, prompt=SAID):
    with project.client("hook", host="claude-code", session=session) as client:
        client.call("hook.prompt", {"prompt": prompt})
        client.call("hook.answer", {"answer": f"Noted, in {session}."})


def extract(project, session="chat"):
    with project.client("cli") as client:
        return handlers.extract(client, {"session": session})


def states(project):
    return {s["id"]: s["extraction"]["state"] for s in project.call("session.list")["sessions"]}


def test_extraction_from_setting_a_model_to_removing_it(served, waking, home, monkeypatch):
    store_turns(served, [SAID, "Noted."])
    assert "ctx llm set" in served.refusal("extract", "--session", "chat")
    monkeypatch.setenv("CHAT_KEY", KEY)
    with MockChat() as model:
        model.answers = ["I could not say.", FOUND]
        assert served.ctx("llm", "set", model.url, "small", "--credential-ref", "env:CHAT_KEY")["enabled"]
        assert extract(served)["status"] == "failed"
        assert served.call("memory.list", kind="knowledge", all=True) == []
        assert "was not JSON" in served.text("sessions", "list")
        assert f"(candidate fact) {SAID}" in served.text("extract", "--session", "chat")
        assert (extract(served)["status"], states(served)) == ("unchanged", {"chat": "done"})
        assert [request["authorization"] for request in model.requests] == [f"Bearer {KEY}"] * 2
    assert "Calls today: 2 of 100" in served.text("llm", "status")
    assert files_holding(served, KEY) == []
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert not served.ctx("llm", "remove")["enabled"]


def test_a_session_is_read_by_the_mode_that_it_began_with_and_an_import_only_when_named(project, model):
    project.start()
    store_turns(project, ["An imported request"], session="imported")
    converse(project, "whole", "first request")
    assert states(project)["whole"] == "pending"
    configure(project, mode="turn")
    converse(project, "whole", "second request")
    converse(project, "stepwise")
    eventually(lambda: states(project)["stepwise"] == "done")
    assert model.asked() == [[SAID, "Noted, in stepwise."]]
    configure(project, idle_seconds=0)
    eventually(lambda: states(project)["whole"] == "done")
    assert (len(model.requests), states(project)["imported"]) == (2, "pending")


def test_a_session_that_ends_is_read_once_though_the_service_is_killed(project, model):
    project.start()
    model.answers = [FOUND, FOUND]
    model.answering.clear()
    converse(project, "chat")
    ending = {"session_id": "chat", "cwd": str(project.root), "hook_event_name": "SessionEnd"}
    project.output("hook", "claude-code", "session-end", stdin=json.dumps(ending))
    eventually(lambda: model.requests)
    project.kill()
    model.answering.set()
    project.start()
    eventually(lambda: states(project) == {"chat": "done"})
    assert extract(project)["status"] == "unchanged"
    [kept] = project.call("memory.list", kind="knowledge", all=True)
    assert ("reinforced" in kept, len(model.requests)) == (False, 2)


def test_long_sessions_refused_options_the_cap_and_retry_after(project, model):
    configure(project, window_chars=500, daily_calls=3)
    store_turns(project, [f"{n} " + "word " * 80 for n in range(3)])
    project.start()
    model.answers = [(400, {}), memories(), memories(), (429, {"Retry-After": "3000"})]
    with pytest.raises(Unavailable, match="3 calls are used up"):
        extract(project)
    assert ["response_format" in request for request in model.requests] == [True, False, False]
    configure(project, daily_calls=100)
    for _ in range(2):
        with pytest.raises(Unavailable, match="429"):
            extract(project)
    assert [texts[0][0] for texts in model.asked()] == ["0", "0", "1", "2"]
    assert states(project) == {"chat": "waiting"}


def test_a_reasoning_model_keeps_the_schema_and_gets_its_own_kind_of_limit(project, model):
    configure(project, window_chars=500)
    store_turns(project, [f"{n} " + "word " * 80 for n in range(2)])
    project.start()
    model.reasons = True
    extract(project)
    refused, *answered = model.requests
    assert "max_tokens" in refused and len(answered) == 2
    assert all(sent["max_completion_tokens"] > refused["max_tokens"] for sent in answered)
    assert all("response_format" in sent for sent in answered)


def test_a_stored_choice_of_an_agent_opens(project, home):
    (home / "ctx").mkdir(exist_ok=True)
    (home / "ctx/llm.json").write_text(
        '{"version": 2, "host": "codex", "program": "/opt/bin/codex", "model": null, '
        '"variables": ["CODEX_API_KEY"], "since": "2026-01-01T00:00:00.000Z"}'
    )
    assert "Your codex CLI, with its default model" in project.text("llm", "status")


def test_an_agent_that_fails_is_named_and_not_quoted(project, scratch):
    (tools := scratch / "tools").mkdir()
    only_tools = {"PATH": str(tools)}
    assert "not on PATH" in project.refusal("llm", "set", "claude", env=only_tools)
    assert "claude, codex, gemini" in project.refusal("llm", "set", "cursor")
    # A broken installation.
    (tools / "claude").write_text("#!/bin/sh\necho key-in-the-output\nexit 3\n")
    (tools / "claude").chmod(0o755)
    assert project.ctx("llm", "set", "claude", env=only_tools)["dailyCalls"] == 20
    store_turns(project, ["The staging database listens on port 5544"])
    project.start()
    with pytest.raises(Unavailable, match="claude ended with status 3"):
        extract(project)
    status = project.ctx("llm", "status")
    assert status["callsToday"] == 1 and "key-in" not in status["problem"]


def test_the_model_summarises_what_is_compacted_and_nothing_is_made_of_a_deleted_session(project, model):
    configure(project, summaries=True)
    project.start()
    model.answers = [
        {"lines": [{"turn": 1, "text": "The user told where staging keeps its data, on 5544"}]},
        FOUND,
    ]
    converse(project, "chat")
    converse(project, "chat", "And now?")
    eventually(lambda: project.call("session.show", id="chat")["session"]["turns"] == 4)
    project.call("session.compact", id="chat", keep=1)
    eventually(
        lambda: (
            "summary: The user told where staging keeps its data, on 5544"
            in project.call("session.show", id="chat")["summary"]
        )
    )
    model.answering.clear()
    configure(project, idle_seconds=0)
    eventually(lambda: len(model.requests) == 2)
    project.call("session.delete", id="chat")
    model.answering.set()
    converse(project, "next", "Hello there")
    eventually(lambda: states(project) == {"next": "done"})
    assert files_holding(project, "port 5544") == files_holding(project, "on 5544") == []


def test_the_doctor_tries_the_model(project, model):
    model.answers = [FOUND, memories(), "Hello!", (401, {})]
    assert "llm: ok" in project.ctx("doctor", "--llm")["checks"]
    with project.client("cli") as client:
        findings = [finding for _ in range(3) for finding in examine_llm(client)]
    assert [finding.level for finding in findings] == ["warning", "problem", "problem"]
    assert findings[-1].remedy == "check the key"


@pytest.mark.parametrize(
    ("url", "reference", "cause"),
    [
        ("localhost:8080", None, "http or https"),
        ("https://me:hunter2@llm.example/v1", None, "no password"),
        ("https://llm.example/v1", "hunter2", "never the key itself"),
        ("http://llm.example/v1", "env:KEY", "only over HTTPS"),
    ],
)
def test_an_unsafe_choice_is_refused_without_being_repeated(project, url, reference, cause):
    with project.client("cli") as client, pytest.raises(InvalidRequest, match=cause) as refusal:
        handlers.set_llm(client, {"url": url, "model": "small", "reference": reference})
    assert "hunter2" not in str(refusal.value)
