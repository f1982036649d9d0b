from hook_calls import Conversation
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
