import json

import pytest

from conversations import store_turns
from ctx_runtime.base import clock
from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.memory.similarity import Statement
from memory_calls import ask, govern, key, recalled, remember, waiting


def test_saying_the_same_again_reinforces_the_record(routed):
    first = remember(routed, "Staging resets every night", tags=["ops"])
    again = remember(routed, "  staging resets  every night. ", cues=["my test data vanished"])
    assert (first["status"], first["outcome"]) == ("verified", "created")
    assert (key(again), again["outcome"], again["reinforced"]) == (key(first), "reinforced", 1)
    assert again["confidence"] > first["confidence"] and again["tags"] == ["ops"]
    assert recalled(routed, "where has the data vanished to") == recalled(routed, "ops") == [key(first)]


def test_remembering_what_was_learned_verifies_it_and_learning_adds_nothing_to_it(project):
    learned = project.call("memory.learn", statement="茶要用八十度的水")
    assert remember(project, "茶要用八十度的水。")["knowledgeId"] == key(learned)
    proposed = project.call("memory.learn", statement="茶要用八十度的水", triggers=["tool:*"])
    assert (key(proposed), proposed["status"], "triggers" in proposed) == (key(learned), "verified", False)


def test_the_same_words_in_another_scope_or_as_a_rule_are_another_record(project):
    others = ({}, {"scope": "billing"}, {"scope": "session", "scopeId": "a"}, {"type": "rule"})
    assert len({key(remember(project, "Use pnpm", **arguments)) for arguments in others}) == len(others)


def test_a_twin_is_found_among_many_records_with_the_same_words(served):
    with served.client() as client:
        asks = [{"text": "Run the tests", "scope": "session", "scopeId": f"s{n}"} for n in range(12)]
        first, again = ([key(client.call("memory.remember", one)) for one in asks] for _ in range(2))
    assert first == again


def test_a_model_cannot_propose_again_what_was_rejected(project):
    proposed = remember(project, "The cache is optional", source="model")
    govern(project, proposed, "reject", reason="It is not")
    again = remember(project, "The cache is optional", source="model")
    assert (proposed["status"], key(again), again["outcome"]) == ("candidate", key(proposed), "declined")
    assert remember(project, "The cache is optional")["outcome"] == "created"


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("Always retry failed webhooks", "Never retry failed webhooks", "contradiction"),
        ("The database listens on port 5432", "The database listens on port 5433", "contradiction"),
        ("Enable the cache in staging builds", "Disable the cache in staging builds", "contradiction"),
        ("发布之前要运行迁移脚本", "发布之前不要运行迁移脚本", "contradiction"),
        ("Staging resets every night", "The staging database resets every night", "near_match"),
        ("Staging resets every night", "Refunds never take over a week", None),
    ],
)
def test_how_two_claims_are_related(text, other, expected):
    one, another = Statement(text), Statement(other)
    assert one.relation(another) == another.relation(one) == expected


def test_a_contradiction_is_reported_with_the_write_and_kept_out_of_its_journal_line(project):
    old = remember(project, "The database listens on port 5432")
    remember(project, "The database listens on port 5431", scope="session", scopeId="theirs")
    new = remember(project, "The database listens on port 5433")
    assert new["similar"] == [{"id": key(old), "relation": "contradiction", "text": old["statement"]}]
    assert project.journal_bytes().count(b"port 5432") == 1


def test_only_the_successor_is_recalled_and_the_v1_file_stays_readable(routed):
    old = remember(routed, "The database listens on port 5432", sensitivity="private")
    new = remember(routed, "The database listens on port 5433", supersedes=[key(old)])
    assert recalled(routed, "database port") == [key(new)]
    assert new["sensitivity"] == "private" and "similar" not in new
    routed.stop()
    stored = json.loads((routed.store / "knowledge.json").read_text())["items"][0]
    assert [stored[name] for name in ("status", "retiredAs", "supersededBy")] == [
        "deprecated",
        "superseded",
        key(new),
    ]
    with pytest.raises(InvalidRequest, match=f"{key(new)} took its place"):
        remember(routed, "It is 5434", supersedes=[key(old)])


def test_a_candidate_supersedes_nothing_until_it_is_verified(project):
    old = remember(project, "Deploy on Fridays")
    new = project.call("memory.learn", statement="Deploy on Mondays", supersedes=[key(old)])
    assert recalled(project, "deploy") == [key(old)]
    ask(project, "review.settle", ids=[key(new)], verdict="approve")
    assert recalled(project, "deploy") == [key(new)]


def test_a_merge_keeps_what_each_had_and_the_strictest_guard(project):
    kept = remember(project, "Staging resets nightly", tags=["ops"])
    other = remember(project, "The sandbox is wiped", cues=["lost data"], source="web", sensitivity="private")
    decision = ask(project, "decision.add", text="Seed at dawn", restsOn=[key(other)])
    merged = ask(project, "memory.merge", ids=[key(kept), key(other)])
    assert [merged[name] for name in ("tags", "cues", "trust", "sensitivity")] == [
        ["ops"],
        ["lost data"],
        "low",
        "private",
    ]
    assert recalled(project, "sandbox lost data") == [key(kept)]
    assert (
        ask(project, "memory.history", id=key(other))["entries"][-1]["reason"] == f"Merged into {key(kept)}"
    )
    assert key(decision) not in waiting(project)


def test_an_archived_record_is_not_recalled_until_it_is_restored(project):
    deadend = remember(project, "Parse first", type="deadend", reason="key order changes")
    assert govern(project, deadend, "archive")["status"] == "obsolete"
    assert recalled(project, "key order") == []
    assert [key(m) for m in ask(project, "memory.browse", status="archived")["memories"]] == [key(deadend)]
    govern(project, deadend, "restore")
    assert recalled(project, "key order") == [key(deadend)]


def test_expiry_needs_no_write_and_the_next_write_records_it(project, monkeypatch):
    brief = remember(project, "The freeze is on", expires="2h")
    assert recalled(project, "freeze") == [key(brief)]
    later = clock.seconds_after(clock.now(), 3 * 3600)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert recalled(project, "freeze") == [] == project.call("memory.list", kind="knowledge")
    assert ask(project, "memory.browse", status="expired")["memories"][0]["retiredAs"] == "expired"
    assert remember(project, "The freeze is on")["outcome"] == "created"
    assert ask(project, "memory.history", id=key(brief))["entries"][-1]["action"] == "expired"


def test_an_expiry_in_the_past_is_kept_as_expired_and_says_so(project):
    late = remember(project, "The freeze is on", expires="2020-01-01")
    assert late["retiredAs"] == "expired" and "passed already" in late["warning"]


def test_the_history_says_who_changed_what_and_why(routed):
    memory = remember(routed, "Refunds take five days", channel="mcp", host="codex")
    ask(routed, "memory.edit", id=key(memory), text="Refunds take ten days", reason="The bank changed")
    remember(routed, "Refunds are instant", supersedes=[key(memory)], channel="api")
    learned, edited, superseded = ask(routed, "memory.history", id=key(memory))["entries"]
    assert learned["by"] == {"channel": "mcp", "host": "codex"}
    assert (edited["action"], edited["by"]["channel"], edited["reason"]) == (
        "edited",
        "cli",
        "The bank changed",
    )
    assert edited["changes"] == {
        "statement": {"from": "Refunds take five days", "to": "Refunds take ten days"}
    }
    assert (superseded["action"], superseded["by"]["channel"]) == ("superseded", "api")


def test_what_is_reported_wrong_goes_to_review_until_a_person_judges_it(project):
    memory = remember(project, "The port is 5432")
    ask(project, "memory.feedback", channel="mcp", id=key(memory), verdict="wrong", reason="It is 5433")
    assert waiting(project) == {key(memory): "reported_wrong"}
    assert "reported as wrong" in project.call("manifest.compile", query="port")["text"]
    ask(project, "review.settle", ids=[key(memory)], verdict="approve")
    assert waiting(project) == {}


def test_one_conversation_saying_that_it_helped_counts_once(project):
    memory = remember(project, "The port is 5432")
    said = [ask(project, "memory.feedback", session=s, id=key(memory), verdict="helped") for s in "aab"]
    assert [answer["recorded"] for answer in said] == [True, False, True]
    assert "helped 2 times" in ask(project, "memory.recall", query="port")["hits"][0]["why"]


def test_a_retired_premise_flags_all_that_rests_on_it(routed):
    premise = remember(routed, "We run one Postgres", source="web")
    lock = ask(
        routed,
        "decision.add",
        text="Lock in the database",
        reasons=["One service fewer"],
        alternatives=["Redis locks"],
        restsOn=[key(premise)],
        paths=["src"],
    )
    queue = ask(routed, "decision.add", text="Queue in a table", restsOn=[key(lock)])
    assert (queue["trust"], waiting(routed), recalled(routed, "redis")) == ("low", {}, [key(lock)])
    successor = remember(routed, "We run three shards", supersedes=[key(premise)])
    assert waiting(routed) == {key(lock): "premise_retired", key(queue): "premise_retired"}
    why = ask(routed, "decision.why", subject="src/pay.py")
    assert why["roots"] == [key(lock)]
    assert {tuple(link.values()) for link in why["links"]} == {
        (key(lock), "rests_on", key(premise)),
        (key(queue), "rests_on", key(lock)),
        (key(successor), "supersedes", key(premise)),
    }
    ask(routed, "review.settle", ids=[key(lock)], verdict="approve")
    assert waiting(routed) == {}


def test_a_secret_is_kept_as_typed_with_a_warning_and_marked_private(project):
    text = "The database is postgres://shop:Zq81xLm0Pw@db.internal/shop"
    for kept in (project.call("memory.learn", statement=text), remember(project, f"{text} again")):
        assert kept["statement"].startswith(text) and "secret" in kept["warning"]
        assert kept["sensitivity"] == "private"


def test_recall_gives_the_turns_that_support_a_memory(served):
    said = "Why do the quarterly invoices round half to even in the ledger?"
    store_turns(served, [said, "Lunch is at noon."])
    remember(served, "Quarterly invoices round half to even in the ledger")
    [hit] = ask(served, "memory.recall", query="invoices")["hits"]
    assert [turn["text"] for turn in hit["turns"]] == [said]


@pytest.mark.parametrize(
    ("arguments", "error", "named"),
    [
        ({"text": " "}, InvalidRequest, "text is empty"),
        ({"triggers": ["when:ever"]}, InvalidRequest, "keyword:TEXT"),
        ({"triggers": ["file:"]}, InvalidRequest, "not a trigger"),
        ({"expires": "soon"}, InvalidRequest, "not a time"),
        ({"scope": "turn"}, InvalidRequest, "--scope-id"),
        ({"scopeId": "a"}, InvalidRequest, "goes with --scope"),
        ({"supersedes": ["know-none"]}, NotFound, "know-none"),
        ({"restsOn": ["know-none"]}, NotFound, "know-none"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(project, arguments, error, named):
    with pytest.raises(error, match=named):
        ask(project, "memory.remember", **{"text": "A claim"} | arguments)
    assert ask(project, "memory.browse", all=True)["memories"] == []


def test_the_commands_read_well_as_text(served):
    premise = served.ctx("save", "We run one Postgres", "--title", "Database")
    decision = served.ctx(
        "decide", "Lock there", "--reason", "Fewer, simpler parts", "--rests-on", key(premise)
    )
    served.ctx("edit", key(premise), "We", "run", "Postgres 17", "--reason", "Upgraded")
    assert served.text("why", key(decision)) == (
        f"[{key(decision)}] (decision) Lock there\nbecause: Fewer, simpler parts\n"
        f"- rests on [{key(premise)}] Database: We run Postgres 17\n"
    )
    assert "edited, by cli: Upgraded\n  statement: We run one Postgres -> We run Postgres 17" in served.text(
        "history", key(premise)
    )
    assert served.text("memories").index(key(decision)) < served.text("memories").index(key(premise))
    assert "Say what to change" in served.refusal("edit", key(premise))
