import pytest

from conversations import found
from ctx_runtime.base.settings import CAPTURE
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.text.go_aheads import is_go_ahead
from hook_calls import Conversation
from projects import eventually


@pytest.mark.parametrize(
    "prompt",
    [
        *(
            "yes",
            "Continue.",
            "commit it",
            "ok, go ahead",
            "LGTM, commit and push",
            "let's do option 2",
            "👍",
        ),
        *("try again", "thanks!", "继续", "好的，提交吧", "可以，就这样", "嗯 ok 继续吧", "选第二个方案"),
    ],
)
def test_a_go_ahead_is_recognised(prompt):
    assert is_go_ahead(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        *("yes, and fix the webhook", "commit message format?", "why does push fail", "how do we merge?"),
        *("deploy", "make test", "do 4812", "继续修复支付回调", "提交信息用什么格式", "продолжай миграцию"),
    ],
)
def test_a_prompt_with_a_subject_is_none(prompt):
    assert not is_go_ahead(prompt)


def test_a_go_ahead_gets_no_memory_and_no_hint_but_is_captured(served):
    SettingsFiles(served.layout).set(CAPTURE, True)
    served.verified("Commit and push the lockfile")
    talk = Conversation(served)
    for _ in range(3):
        talk.tool(effect="edit")
    assert talk.prompt("commit and push") == talk.prompt("继续") == ""
    eventually(lambda: found(served, "commit and push", kind="turn"))
    text = talk.prompt("commit and push the lockfile")
    assert "Commit and push the lockfile" in text and "no saved task yet" in text


def test_a_go_ahead_still_brings_back_the_task_after_a_compaction(served):
    served.call("context.checkpoint", title="Fix the callback", progressSummary="Found the cause")
    talk = Conversation(served)
    talk.start()
    served.call("hook.compact", session="one")
    assert "Fix the callback" in talk.prompt("continue")
    assert talk.prompt("continue") == ""
