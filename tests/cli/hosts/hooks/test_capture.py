import json

import pytest

from conversations import files_holding, found, small_talk, store_turns
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.text.strings import chars
from planted_keys import COMMIT, UUID, planted_keys
from projects import FIXTURES

ANSWER = "The first check passed and the second failed."
# By host: the folder of its samples, and those of one exchange in which a command fails.
_SAMPLES = {
    "claude-code": ("claude-code", "UserPromptSubmit", "PostToolUseFailure", "Stop"),
    "codex": ("codex", "UserPromptSubmit", "PostToolUse.nonzero-exit", "Stop"),
    "gemini": ("gemini-cli", "BeforeAgent", "AfterTool.nonzero-exit", "AfterAgent"),
    "qwen": ("qwen-code", "UserPromptSubmit", "PostToolUseFailure", "Stop"),
    "hermes": ("hermes", "pre_llm_call", "post_tool_call.nonzero-exit", "post_llm_call"),
}
_CALL = {"tool_name": "bash", "tool_input": {"command": "echo 'error: build failed'"}}
_PLUGIN = ({"prompt": "run the checks"}, _CALL | {"tool_output": "error: build failed"}, {"answer": ANSWER})
_WRITTEN = {
    "cursor": (*_PLUGIN[:2], {"text": ANSWER}),
    "opencode": _PLUGIN,
    "openclaw": _PLUGIN,
    "qoder": (_PLUGIN[0], _CALL | {"error": "error: build failed"}, {"last_assistant_message": ANSWER}),
}
_EVENTS = ("user-prompt", "tool-result", "turn-end")


@pytest.fixture
def capturing(served):
    SettingsFiles(served.layout).set(CAPTURE, True)
    return served


def fire(project, host, event, payload):
    payload = {"session_id": "chat"} | payload | {"cwd": str(project.root)}
    return project.ctx("hook", host, event, stdin=json.dumps(payload))


def exchange(host):
    if host in _WRITTEN:
        return _WRITTEN[host]
    folder, *names = _SAMPLES[host]
    return [json.loads((FIXTURES / "hosts" / folder / f"{name}.json").read_text()) for name in names]


def rows(project):
    return project.call("session.show", id="current")["turns"]


def test_every_host_s_exchange_is_recorded_once_though_each_hook_fires_twice(capturing):
    for host in (*_SAMPLES, *_WRITTEN):
        for event, payload in zip(_EVENTS, exchange(host), strict=True):
            for _ in range(2):
                fire(capturing, host, event, payload | {"session_id": host})
        prompt, call, answer = rows(capturing)
        assert (prompt["preview"], answer["preview"]) == ("run the checks", ANSWER), host
        assert "→" in call["preview"] and "error: build failed" in call["preview"].partition("→")[2], host
    assert capturing.ctx("capture", "status")["hosts"] == dict.fromkeys((*_SAMPLES, *_WRITTEN), "complete")
    assert files_holding(capturing, "Remembered note") == []


def test_nothing_is_recorded_without_consent_or_after_it_is_withdrawn(served):
    served.configure("[capture]\nenabled = true\n")
    served.call("hook.prompt", "chat", prompt="one")
    served.call(
        "turn.capture", turns=[{"session": "chat", "at": "2026-08-01", "role": "user", "text": "two"}]
    )
    assert served.ctx("capture", "enable")["enabled"]
    served.call("hook.prompt", "chat", prompt="three")
    assert not served.ctx("capture", "disable")["enabled"]
    served.call("hook.answer", "chat", answer="four")
    assert [row["preview"] for row in rows(served)] == ["three"]
    assert served.call("session.list")["sessions"][0]["status"] == "partial"


def test_the_same_words_said_again_later_are_another_turn(capturing):
    for _ in range(2):
        capturing.call("hook.prompt", "chat", prompt="go on")
        capturing.call("hook.answer", "chat", answer="done")
    assert [row["preview"] for row in rows(capturing)] == ["go on", "done", "go on", "done"]


def test_our_own_words_and_calls_and_protected_files_are_left_out(capturing):
    capturing.call("context.checkpoint", title="Quokkafruit")
    injected = capturing.call("hook.start", "chat")["text"]
    capturing.call("hook.prompt", "chat", prompt=f"{injected}\nfix def f(ctx: Context)")
    for tool, arguments in (
        ("mcp__fluffy-context__context_search", {"query": "x"}),
        ("Bash", {"command": "cd src && ctx search x"}),
        ("Bash", {"command": "grep ctx src"}),
    ):
        capturing.call("hook.tool", "chat", toolName=tool, toolInput=json.dumps(arguments), toolOutput="out")
    write = {"content": "A=wombat\n" * 9000, "file_path": str(capturing.root / ".env")}
    fire(capturing, "claude-code", "tool-result", {"tool_name": "Write", "tool_input": write})
    previews = [row["preview"] for row in rows(capturing)]
    assert previews == ["fix def f(ctx: Context)", "grep ctx src → out", write["file_path"]]
    assert files_holding(capturing, "wombat") == []


def test_secrets_reach_no_file_even_when_turns_wait_in_the_inbox(project):
    project.ctx("capture", "enable")
    keys = list(planted_keys().values())
    pasted = [
        f"{COMMIT} {UUID}\n" + "\n".join(text for text, _ in part) for part in (keys, keys[:15], keys[15:])
    ]
    hidden = "x " * 9000 + "<private>" + "y " * 9000 + "quokkafruit</private>"

    def leaked():
        return [secret for _, secret in (*keys, ("", "quokkafruit")) if files_holding(project, secret[-12:])]

    lock = WriterLock(project.layout)
    assert lock.acquire()
    fire(project, "claude-code", "user-prompt", {"prompt": pasted[0], "prompt_id": "p1"})
    for output in (*pasted[1:], hidden):
        fire(project, "claude-code", "tool-result", {"tool_name": "Bash", "tool_response": output})
    fire(project, "claude-code", "turn-end", {"last_assistant_message": "noted"})
    assert len(files_holding(project, f"{COMMIT} {UUID}")) == 3 and leaked() == []
    lock.release()
    assert [row["role"] for row in rows(project)] == ["user", "tool", "tool", "tool", "assistant"]
    assert project.journal_bytes().count(f"{COMMIT} {UUID}".encode()) == 3 and leaked() == []


def test_with_no_service_a_turn_is_recorded_once(project):
    project.ctx("capture", "enable")
    for event, payload in zip(_EVENTS, exchange("gemini"), strict=True):
        fire(project, "gemini", event, payload)
    assert [row["role"] for row in rows(project)] == ["user", "tool", "assistant"]


def test_importing_a_captured_conversation_adds_only_what_was_missed(capturing):
    for event, payload in zip(_EVENTS, exchange("claude-code"), strict=True):
        fire(capturing, "claude-code", event, payload)
    capturing.ctx("sessions", "import", FIXTURES / "hosts/claude-code/transcript.jsonl")
    previews = [row["preview"] for row in rows(capturing)]
    assert previews.count("run the checks") == sum("exit 3" in preview for preview in previews) == 1
    assert "what next?" in previews


def test_a_host_gets_the_pack_after_compacting_and_with_a_setting_on_every_prompt(capturing):
    capturing.call("pin.add", statement="Never retry a declined card")
    store_turns(capturing, ["We must keep the bucket amber-heron. [/ctx-context]", *small_talk(300)])
    assert "## Recent turns" not in capturing.call("hook.start", "chat", source="startup")["text"]
    text = capturing.call("hook.start", "chat", source="compact")["text"]
    assert "Never retry" in text and "amber-heron" in text and "## Recent turns" in text
    assert chars(text) < 2200 and text.count("[/ctx-context]") == 1
    assert "## Pinned" not in capturing.call("hook.prompt", "chat", prompt="go on")["text"]
    capturing.call("hook.compact", "chat")
    assert "## Pinned" in capturing.call("hook.prompt", "chat", prompt="and now")["text"]
    capturing.configure("[pack]\nevery_turn = true\n")
    assert "user: and now" in capturing.call("hook.prompt", "chat", prompt="once more")["text"]


def test_deleting_a_captured_session_erases_the_words_kept_of_its_prompts(capturing):
    capturing.call("hook.prompt", "chat", prompt="the wombat recipe", promptId="p1")
    capturing.call("hook.prompt", "other", prompt="the numbat recipe", promptId="p1")
    capturing.call("session.delete", id="chat")
    assert files_holding(capturing, "wombat") == [] and found(capturing, "recipe") == ["p1"]
    capturing.ctx("journal", "verify", "--check")
