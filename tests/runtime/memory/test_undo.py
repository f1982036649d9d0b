"""Taking a verdict back, and the filters and checks that make a verdict or an edit safe."""

import pytest

from ctx_runtime.base.errors import EditConflict, InvalidRequest
from hook_calls import Conversation
from memory_calls import ask, govern, key, recalled, remember, waiting
from teams import GitTeam


def learn(project, statement, **arguments):
    return key(ask(project, "memory.learn", statement=statement, **arguments))


def settle(project, verdict, *ids):
    return ask(project, "review.settle", ids=ids, verdict=verdict)


def undo(project, *ids, **caller):
    return ask(project, "review.undo", ids=ids, **caller)


def test_restore_returns_a_rejected_record_to_review_and_its_history_keeps_the_rejection(routed):
    memory = learn(routed, "Amounts are whole cents")
    settle(routed, "reject", memory)
    restored = routed.ctx("knowledge", "restore", memory)
    assert "governance" not in restored and waiting(routed) == {memory: "candidate"}
    actions = [entry["action"] for entry in ask(routed, "memory.history", id=memory)["entries"]]
    assert actions[1:] == ["rejected", "restored"]


def test_undoing_an_approval_brings_back_the_rule_that_it_retired(served):
    rule = key(remember(served, "Never push to main", type="rule"))
    successor = learn(served, "Pushing is fine on Fridays", supersedes=[rule])
    other = learn(served, "Amounts are whole cents")
    assert [key(old) for old in ask(served, "review.list")["items"][0]["retires"]] == [rule]
    settle(served, "approve", successor, other)
    assert "Never push" not in Conversation(served, "one").start()

    with pytest.raises(InvalidRequest, match="only the user"):
        undo(served, successor, channel="mcp")
    assert "Back as before" in served.text("review", successor[:-2], other, "undo")
    assert waiting(served) == {successor: "candidate", other: "candidate"}
    assert "Never push" in Conversation(served, "two").start() and recalled(served, "cents") == []


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_stale_memory_is_flagged_again(served, repository, verdict):
    repository.commit({"limits.py": "MAX_TRIES = 5\n"})
    memory = key(remember(served, "MAX_TRIES is 5"))
    repository.commit({"limits.py": "MAX_TRIES = 6\n"})
    settle(served, verdict, memory)
    assert waiting(served) == {}
    undo(served, memory)
    assert waiting(served) == {memory: "evidence_changed"}


def test_nothing_is_undone_if_one_record_has_changed_since(served):
    first, second = learn(served, "Amounts are whole cents"), learn(served, "Refunds take five days")
    settle(served, "approve", first, second)
    ask(served, "memory.edit", id=second, text="Refunds take six days")
    with pytest.raises(InvalidRequest, match=f"last change to {second} was no verdict"):
        undo(served, first, second)
    assert waiting(served) == {}


def test_an_undo_sends_a_team_nothing_and_says_when_the_team_has_the_approval(scratch):
    team = GitTeam(scratch)
    first = team.join("first")
    claim = learn(first, "Refunds take five days")
    settle(first, "approve", claim)
    team.sync(first)
    second = team.join("second")
    for verdict in ("reject", "approve"):
        settle(second, verdict, claim)
        assert "warning" not in undo(second, claim) and waiting(second) == {claim: "candidate"}
    settle(second, "approve", claim)
    assert second.claims() == first.claims()
    assert "the team was sent" in undo(first, claim)["warning"]


def test_a_filter_wants_every_word_in_any_case_in_the_text_or_the_id(routed):
    texts = ('Überweisung needs "100%" of [a*b]', "The webhook may be null", "回调验签 uses the webhook body")
    odd, null, chinese = (learn(routed, text) for text in texts)
    deadend = key(ask(routed, "memory.deadend", attempt="Parse first", reason="webhooks reorder keys"))
    for query, wanted in {
        "WEBH": {null, chinese, deadend},
        "body webhook": {chinese},
        "验签": {chinese},
        'überw "100%" [a*b]': {odd},
        "null": {null},
        "statement": set(),
        "w_b": set(),
        "*": {odd},
        null[-12:]: {null},
    }.items():
        queue = ask(routed, "review.list", query=query)
        assert {item["id"] for item in queue["items"]} == wanted and queue["total"] == len(wanted), query
        assert set(map(key, ask(routed, "memory.browse", query=query, all=True)["memories"])) == wanted

    settle(routed, "approve", null)
    ask(routed, "memory.feedback", id=null, verdict="wrong")
    for flags, wanted in (
        (["--waiting-as", "stale"], [null]),
        (["--waiting-as", "stale", "--query", "body"], []),
        (["--type", "deadend"], [deadend]),
    ):
        assert [item["id"] for item in routed.ctx("review", *flags)["items"]] == wanted
    govern(routed, {"knowledgeId": null}, "archive")
    assert list(map(key, routed.ctx("memories", "--status", "archived", "--query", "null")["memories"])) == [
        null
    ]


def test_an_edit_is_refused_if_the_claim_changed_since_it_was_read_but_not_for_feedback(served):
    read = remember(served, "Refunds take five days")
    edit = {"id": key(read), "ifRevision": read["revision"]}
    ask(served, "memory.feedback", id=key(read), verdict="irrelevant", prompt="tidy the changelog")
    ask(served, "memory.edit", text="Refunds take six days", **edit)
    with pytest.raises(EditConflict, match="was changed since you read it"):
        ask(served, "memory.edit", text="Refunds take ten days", **edit)
    assert ask(served, "search.get", id=key(read))["text"] == "Refunds take six days"
