from hook_calls import Conversation
from memory_calls import ask, remember
from projects import eventually


def test_the_pulse_moves_with_a_write_or_a_commit_and_not_with_a_look(served, repository):
    first = served.call("panel.pulse")["records"]
    served.call("review.list")
    assert served.call("panel.pulse")["records"] == first
    served.call("memory.learn", statement="Amounts are whole cents")
    second = served.call("panel.pulse")["records"]
    repository.commit({"src/pay.py": "changed\n"})
    assert len({first, second, served.call("panel.pulse")["records"]}) == 3


def test_each_prompt_is_listed_with_what_it_was_given_and_why(served):
    memory = served.verified("The webhook signature covers the raw body")["knowledgeId"]
    conversation = Conversation(served)
    assert "raw body" in conversation.prompt("Does the webhook signature cover the raw body?", promptId="1")
    conversation.prompt("tidy changelog", promptId="2")

    def listed(**arguments):
        return served.call("panel.injections", **arguments)

    eventually(lambda: len(listed()["injections"]) == 2)
    unmatched, matched = listed()["injections"]
    assert "changelog" in unmatched["intent"] and unmatched["items"] == []
    [item] = matched["items"]
    assert "signature" in matched["intent"] and item["score"] > 0
    assert (item["id"], item["why"], item["type"]) == (memory, "prompt", "fact")
    assert listed(limit=1) == {"injections": [unmatched], "more": True}

    served.call("forget.one", id=memory, confirm=memory)
    assert "covers the raw body" not in str(listed())


def test_an_injected_passage_is_shown_by_its_text(served):
    (served.root / "faq.md").write_text("# Refunds\n\nRefunds reach the card within five working days.\n")
    served.ctx("kb", "import", "--file", "faq.md", "--source", "handbook", "--create-source")
    served.ctx("kb", "enable", "--source", "handbook")
    assert "five working" in Conversation(served).prompt("How many working days until refunds reach a card?")
    [injection] = eventually(lambda: served.call("panel.injections")["injections"])
    [item] = injection["items"]
    assert (item["why"], item["type"]) == ("document", "passage") and "five working" in item["preview"]


def test_an_injection_keeps_the_text_that_was_given_and_takes_feedback_on_its_own_prompt(served):
    served.ctx("capture", "enable")
    memory = served.verified("The webhook signature covers the raw body")["knowledgeId"]
    prompts = ("Does the webhook signature cover the raw body?", "raw body of a signed webhook")
    for session, prompt in zip("ab", prompts, strict=True):
        assert "raw body" in Conversation(served, session).prompt(prompt, promptId="1")
    ask(served, "memory.edit", id=memory, text="The webhook signature covers the headers")

    def listed():
        return served.ctx("usage", "injections")["injections"]

    eventually(lambda: len(listed()) == 2)
    first = listed()[1]
    [item] = (item for item in first["items"] if item["id"] == memory)
    assert "raw body" in item["preview"] and "headers" in item["currentPreview"]
    assert served.call("search.get", id=first["turn"])["text"] == prompts[0]

    served.ctx("feedback", "irrelevant", memory, "--prompt-hash", first["promptHash"])
    marks = [item.get("feedback") for given in listed() for item in given["items"] if item["id"] == memory]
    assert marks == [None, "irrelevant"]
    assert "promptHash is not one" in served.refusal("feedback", "irrelevant", memory, "--prompt-hash", "no")
    assert "covers the raw body" in served.text("usage", "injections")


def test_the_preview_of_the_next_start_is_what_a_hook_gives_and_is_not_counted(served):
    served.call("context.checkpoint", title="Fix the callback", pendingTasks=["add a test"])
    remember(served, "Never push to main", type="rule")
    preview = served.ctx("context", "next")["text"]
    assert served.ctx("usage", "summary")["given"]["chars"] == 0
    assert "Never push" in preview and "add a test" in preview and preview == Conversation(served).start()
    summary = eventually(lambda: (found := served.call("usage.summary"))["given"]["chars"] and found)
    assert summary["given"] == served.call("usage.report")["given"]
    assert sum(day["chars"] for day in summary["byDay"].values()) == len(preview)


def test_chinese_is_shown_as_it_was_typed(served):
    served.verified("回调验签必须使用原始请求体")
    [hit] = served.call("search.query", query="回调验签 原始请求体", explain=True)["hits"]
    assert hit["explain"]["why"] == "matched 回调验签, 原始请求体"
    Conversation(served).prompt("回调验签", promptId="1")
    assert eventually(lambda: served.call("panel.injections")["injections"])[0]["intent"] == "回调验签"
