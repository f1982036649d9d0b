"""Only a person's prompt is a prompt."""

import json

import pytest

from conversations import files_holding
from ctx_cli.hosts.hooks.adapters import adapter_for
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.store.config import SettingsFiles
from hook_calls import hook, injected, recorded
from projects import FIXTURES, eventually

ASKING = "why is the webhook signature wrong?"
FINISHED = f"<task-notification>\n<summary>marmalade: {ASKING}</summary>\n</task-notification>"


def prompt_of(host, **payload):
    return adapter_for(host).read("user-prompt", payload).fields.get("prompt")


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ("claude-code", FINISHED),
        ("claude-code", f"{FINISHED}\n{FINISHED}\nRead the output file to retrieve the result: b1.output"),
        ("claude-code", '<teammate-message teammate_id="ann">Done</teammate-message>'),
        ("claude-code", "Stop hook feedback:\nRun the tests first"),
        ("qoder", FINISHED),
        ("qwen", "<system-reminder>Plan mode is on</system-reminder>"),
        ("codex", '<subagent_notification>{"status": "done"}</subagent_notification>'),
        ("codex", '<hook_prompt hook_run_id="stop:1">Run the tests</hook_prompt>'),
        ("gemini", "<hook_context>the task</hook_context>\n\nSystem: Please continue."),
        ("opencode", "Continue if you have next steps, or stop and ask"),
        ("hermes", "[IMPORTANT: Background process proc_1 completed (exit code 0)]"),
        ("openclaw", "Read HEARTBEAT.md if it exists (workspace context)."),
        ("openclaw", "[cron:7 nightly] Summarise the inbox"),
    ],
)
def test_a_hosts_own_message_is_no_prompt(host, message):
    assert prompt_of(host, prompt=message) is None


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        (f"{FINISHED}\nand why did it fail?", "and why did it fail?"),
        (f"what is this? {FINISHED}", f"what is this? {FINISHED}"),
        ("<task-notification> shows up in my logs", "<task-notification> shows up in my logs"),
        ("<div>Total</div> is not centred", "<div>Total</div> is not centred"),
    ],
)
def test_a_persons_words_are_kept_beside_a_notice_or_about_one(message, typed):
    assert prompt_of("claude-code", prompt=message) == typed


def test_qwen_going_on_within_a_turn_is_no_prompt(tmp_path):
    lines = (FIXTURES / "hosts/qwen-code/transcript.jsonl").read_text("utf-8").splitlines()
    transcript = tmp_path / "chat.jsonl"
    transcript.write_text("\n".join(line for line in lines if "compress-" not in line), "utf-8")
    first = json.loads((FIXTURES / "hosts/qwen-code/UserPromptSubmit.json").read_text("utf-8"))["prompt_id"]
    payload = {"prompt": ASKING, "transcript_path": str(transcript)}
    assert prompt_of("qwen", **payload, prompt_id=first) is None
    assert prompt_of("qwen", **payload, prompt_id=first, submitted_prompt=ASKING) == ASKING
    assert prompt_of("qwen", **payload, prompt_id=f"{first[:-1]}1") == ASKING


def test_a_notice_gets_nothing_and_is_not_stored(served):
    SettingsFiles(served.layout).set(CAPTURE, True)
    served.verified("Verify the webhook signature on the raw body")

    def submit(prompt):
        payload = recorded(served, "claude-code/UserPromptSubmit", prompt=prompt)
        return injected(hook(served, "claude-code", "user-prompt", payload))

    assert submit(FINISHED) == ""
    assert "raw body" in submit(f"quince: {ASKING}")
    eventually(lambda: files_holding(served, "quince"))
    served.stop()
    assert not files_holding(served, "marmalade")


def test_an_imported_transcript_keeps_only_what_the_person_wrote(project, tmp_path):
    lines = (
        {"type": "user", "uuid": text[:4], "timestamp": "2026-08-01T09:00:00Z", "message": {"content": text}}
        for text in ("Build the quince", FINISHED)
    )
    (path := tmp_path / "chat.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    project.ctx("sessions", "import", str(path))
    project.stop()
    assert files_holding(project, "quince") and not files_holding(project, "marmalade")
