import json

import pytest

from conversations import files_holding, small_talk, store_turns
from ctx_runtime.base.errors import NotFound
from hook_calls import Conversation
from transcripts import claude_call, claude_lines, write_lines

SESSION = "5f3a9c1e-77b2-4d10-9e55-0123456789ab"
REQUEST = "Stripe webhooks are rejected with a signature mismatch behind the gateway"
ANSWER = "The gateway re-encoded the JSON, so the signature is now checked against the raw body."
PROMPT = "Why do Stripe webhooks get a signature mismatch?"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"


def bash(number, command, output, failed=False):
    return claude_call(f"call-{number}", "Bash", {"command": command}, output, failed)


def key_error(file, function):
    return f"Traceback (most recent call last):\n  File \"{file}\", line 3, in {function}\nKeyError: 'id'"


def import_lines(project, lines):
    project.ctx("sessions", "import", str(write_lines(project.root.parent / "chat.jsonl", lines)))


@pytest.fixture
def history(served):
    messages = [
        ("user", REQUEST),
        *bash(1, "pytest tests/hooks", NO_YAML, failed=True),
        *bash(2, "pip install pyyaml", "Successfully installed"),
        *bash(3, "pytest tests/hooks", key_error("hooks.py", "verify"), failed=True),
        *claude_call("call-4", "Edit", {"file_path": str(served.root / "api/hooks.py")}, "Updated."),
        *claude_call("call-5", "Read", {"file_path": str(served.root / "api/urls.py")}, "routes"),
        *bash(6, "pytest tests/hooks", "3 passed"),
        ("assistant", "Shall I commit?"),
        ("user", "yes"),
        *bash(7, "git commit -am 'Check the raw body'", "[fix/hooks 1a2b3c4] Check the raw body"),
        ("assistant", f"## Summary\n{ANSWER}"),
    ]
    import_lines(served, [line | {"gitBranch": "fix/hooks"} for line in claude_lines(SESSION, messages)])
    return served


def hits(project, query, **filters):
    return project.call("search.query", query=query, **filters)["hits"]


def failure(project, output, session="new"):
    arguments = json.dumps({"command": "python manage.py check"})
    return Conversation(project, session).tool(
        toolName="Bash", toolInput=arguments, toolOutput=output, failed=True
    )


def test_a_prompt_gets_the_digest_once_labelled_as_history(history):
    conversation = Conversation(history)
    key = hits(history, PROMPT)[0]["id"]
    assert conversation.prompt(PROMPT).splitlines()[1:-1] == [
        "## From earlier conversations (history, not verified Memory)",
        f"- [{key}] (2026-08-01, claude-code, conversation 5f3a9c1e) Asked: {REQUEST}",
        f"  Ended: {ANSWER}",
        "  Edited: api/hooks.py",
        "  Commits: 1a2b3c4 Check the raw body",
        f"  `pytest tests/hooks` failed: {NO_YAML}. Ended by: running `pip install pyyaml`.",
        "  `pytest tests/hooks` failed in verify: KeyError: 'id'. Ended by: editing api/hooks.py.",
    ]
    assert conversation.prompt(REQUEST) == ""
    [candidate] = history.call("search.gate", query=PROMPT)["candidates"]
    assert (candidate["id"], candidate["kind"], candidate["reason"]) == (key, "digest", "passed")


def test_no_digest_goes_to_its_own_conversation_an_unrelated_prompt_or_a_chore(history):
    chore = "Run the lint and fix the test failures, then open a PR"
    store_turns(history, [chore, "The lint and the tests pass, and the PR is open."])
    assert Conversation(history, SESSION).prompt(PROMPT) == ""
    for prompt in ("Make the sidebar collapse on narrow screens", chore):
        assert "digest-" not in Conversation(history).prompt(prompt)
    history.configure('[recall]\nmode = "manual"\n')
    assert Conversation(history).prompt(PROMPT) == failure(history, NO_YAML) == ""


def test_one_shared_word_does_not_bring_a_digest_in_a_short_history(history):
    prompt = "Add a gateway icon"
    history.configure('[recall]\ngate = "eager"\n')
    [candidate] = history.call("search.gate", query=prompt)["candidates"]
    assert candidate["probability"] > 0.08 and candidate["reason"] == "other_subject"
    assert Conversation(history).prompt(prompt) == ""
    assert ANSWER in Conversation(history).prompt("webhooks?")


def test_a_request_that_led_to_nothing_is_not_given(served):
    store_turns(served, [REQUEST])
    [candidate] = served.call("search.gate", query=PROMPT)["candidates"]
    assert (candidate["given"], candidate["reason"]) == (False, "no_outcome")


def test_a_long_conversation_is_found_by_any_request_and_given_under_only_one(served):
    other = "Rotate the Kafka broker certificates in staging"
    store_turns(served, [*small_talk(40), REQUEST, ANSWER, *small_talk(40), other, "Rotated them."])
    conversation = Conversation(served)
    given = conversation.prompt(PROMPT)
    assert f"Asked: {REQUEST}\n  Answered: {ANSWER}\n  Last asked: {other}\n  Ended: Rotated them." in given
    assert conversation.prompt(other) == ""
    assert f"Asked: {other}" in Conversation(served, "two").prompt(other)


def test_a_failed_tool_is_told_once_what_ended_the_error_before(history):
    told = failure(history, NO_YAML)
    assert "(history, not verified Memory)" in told
    assert (
        "(2026-08-01, claude-code, conversation 5f3a9c1e) This happened before: "
        f"`pytest tests/hooks` failed: {NO_YAML}. Ended by: running `pip install pyyaml`." in told
    )
    assert failure(history, NO_YAML) == failure(history, NO_YAML, SESSION) == ""
    assert failure(history, NO_YAML.replace("yaml", "redis")) == ""
    assert failure(history, key_error("orders.py", "total")) == ""
    assert "editing api/hooks.py" in failure(history, key_error("hooks.py", "verify"))


def test_a_captured_conversation_says_how_far_it_got(served):
    served.ctx("capture", "enable")
    Conversation(served, "earlier").prompt(REQUEST)
    failure(served, NO_YAML, "earlier")
    # A write is answered only after the traces that were queued before it.
    served.call("turn.import", turns=[])
    whole = served.call("search.get", id=hits(served, PROMPT, kind="digest")[0]["id"])
    digest = whole["record"]
    assert (whole["kind"], digest["branch"], digest["isComplete"]) == ("digest", "main", False)
    assert (digest["last"]["request"], digest["last"]["answer"]) == (REQUEST, "")
    [failed] = digest["failures"]
    assert (failed["command"], failed["error"]["message"]) == (
        "python manage.py check",
        "No module named 'yaml'",
    )
    assert "Stopped unfinished" in whole["text"] and failure(served, NO_YAML) == ""


def test_one_search_covers_every_kind_and_verified_memory_wins_a_tie(history):
    history.call("kb.import", source="docs", createSource=True, name="hooks.md", text=f"# Hooks\n\n{REQUEST}")
    history.verified(f"{REQUEST}, and much else that makes this the longest of them. " + "Padding. " * 30)
    found = hits(history, "stripe signature mismatch")
    kinds = [hit["kind"] for hit in found]
    assert kinds[0] == "knowledge" and set(kinds) == {"knowledge", "digest", "document", "turn"}
    assert kinds.index("digest") < kinds.index("turn")
    assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
    assert {hit["session"] for hit in found if hit["kind"] in ("digest", "turn")} == {SESSION}
    assert all(history.call("search.get", id=hit["id"])["text"] for hit in found)
    for kind in ("digest", "document", "turn"):
        assert {hit["kind"] for hit in hits(history, "stripe", kind=kind)} == {kind}
    assert hits(history, "stripe", kind="digest", since="2026-08-02") == []
    assert hits(history, "stripe", kind="document", until="2026-08-02") == []
    text = history.text("search", "stripe")
    assert "2026-08-01 claude-code 5f3a9c1e: Stripe" in text and "hooks.md:" in text


def test_what_a_tool_printed_ranks_below_what_was_said(served):
    printed = {"role": "tool", "tool": "Bash", "call": "ls", "text": "quince ledger"}
    store_turns(served, [printed], session="one")
    store_turns(served, ["We keep the quince ledger in the shared folder for now."], session="two")
    assert [hit["role"] for hit in hits(served, "quince ledger", kind="turn")] == ["user", "tool"]


def test_a_digest_is_the_same_after_the_index_is_rebuilt(history):
    before = hits(history, PROMPT), history.call("session.show", id=SESSION)["digest"]
    history.ctx("reindex")
    assert (hits(history, PROMPT), history.call("session.show", id=SESSION)["digest"]) == before
    assert history.call("search.get", id=before[0][0]["id"])["record"]["branch"] == "fix/hooks"


def test_a_digest_is_erased_with_its_turns(served):
    store_turns(served, [REQUEST, "An early guess.", {"role": "assistant", "text": "It was the quokkazz."}])
    key = hits(served, "quokkazz", kind="digest")[0]["id"]
    assert "quokkazz" in Conversation(served).prompt(PROMPT)
    assert "ctx sessions delete chat" in str(served.refusal("forget", key, "--yes"))
    forget = ("forget", "--query", "quokkazz")
    served.ctx(*forget, "--confirm", served.ctx(*forget, "--dry-run")["confirmToken"])
    assert hits(served, "quokkazz") == files_holding(served, "quokkazz") == []
    assert "Ended: An early guess." in served.call("search.get", id=key)["text"]
    served.call("session.delete", id="chat")
    assert hits(served, PROMPT) == files_holding(served, "mismatch") == []
    with pytest.raises(NotFound):
        served.call("search.get", id=key)


def test_the_words_of_a_prompt_template_bring_no_digest(served):
    form = "Triage this ticket by the runbook in handbook.yaml:\nreporter: helpdesk\nsymptom: {}".format
    subjects = ("Kafka broker certificates expired", "Invoice totals drift a cent", "Avatars upload sideways")
    for number, subject in enumerate(subjects):
        store_turns(
            served, [form(subject), f"Followed the runbook, and closed {number}."], session=f"talk-{number}"
        )
    assert Conversation(served, "one").prompt(form("Password reset mails bounce")) == ""
    given = Conversation(served, "two").prompt(form("Invoice totals drift again"))
    assert "closed 1" in given and given.count("Asked:") == 1
