"""What leaves, what arrives and how edits meet: the same through Git and through a database."""

import json
import shutil

import pytest

from conversations import store_turns
from ctx_runtime.base.errors import InvalidRequest, NotFound
from memory_calls import ask, govern, key, recalled, relayed, waiting
from planted_keys import planted_keys
from teams import GitTeam, Member

KEY = planted_keys()["github"][0]
REFUNDS = "Refunds reach the card within five days"


def test_only_verified_project_memory_leaves_and_the_dry_run_lists_just_that(team):
    first = Member(team.origin, team.scratch / "first", "first")
    shared = {
        first.remember(REFUNDS),
        key(first.verified_deadend("Parse first, verify after", "key order changes")),
        key(first.ctx("decide", "Keep amounts in cents", "--because", "floats round")),
    }
    first.call("memory.learn", statement="staying: a candidate")
    first.remember("staying: private", sensitivity="private")
    first.remember("staying: of one conversation", scope="session", scopeId="chat")
    first.remember("staying: the user's own", scope="user")
    first.remember("staying: <private>in tags</private>")
    first.edit(first.remember(f"staying: the token is {KEY}"), sensitivity="normal")
    govern(first, first.verified("staying: retired before anyone saw it"), "retire", reason="wrong")
    first.call(
        "memory.feedback", id=first.remember("staying: disputed"), verdict="wrong", reason=f"try {KEY}"
    )
    first.call("context.checkpoint", title="staying: a task", progressSummary="staying: its progress")
    first.call("note.add", message="staying: a Note")
    store_turns(first, ["staying: a question", "staying: an answer"])

    plan = first.ctx("team", "sync", "--dry-run")
    assert {listed["id"] for listed in plan["outgoing"]} == shared and plan["outgoingCount"] == 3
    assert plan["withheld"] == {"candidate": 1, "private": 2, "scope": 1, "secret": 2, "retired": 1}
    assert "staying" not in json.dumps(plan) and first.ctx("team", "status")["outgoing"] == plan["outgoing"]

    assert team.connect(first)["sent"] == 3
    team.sync(first)
    assert team.holds(REFUNDS) and not team.holds("staying")
    assert team.join("second").memories().keys() == shared
    assert first.status()["outgoing"] == [] and first.status()["shared"] == 3


def test_a_dry_run_of_a_connected_team_sends_nothing(team):
    first = team.join("first")
    claim = first.remember(REFUNDS)
    assert [listed["id"] for listed in first.ctx("team", "sync", "--dry-run")["outgoing"]] == [claim]
    assert first.ctx("team", "sync")["sent"] == 1


def test_what_arrives_names_its_author_and_is_a_candidate_until_the_team_is_trusted(team):
    first = team.join("first")
    fact, rule = first.remember(REFUNDS), first.remember("Never log card numbers", type="rule")
    team.sync(first)
    second = team.join("second")
    assert {m["fromTeam"]["author"] for m in second.memories().values()} == {"first"}
    assert waiting(second) == {fact: "candidate", rule: "candidate"} and recalled(second, "refunds") == []
    assert "from first" in second.text("review") and "by import team first" in second.text("history", fact)
    with pytest.raises(InvalidRequest, match="only the user"):
        govern(second, second.memories()[fact], "verify", channel="mcp")

    assert second.ctx("team", "trust")["accepted"] == 1
    assert recalled(second, "refunds") == [fact] and waiting(second) == {rule: "candidate"}
    assert "card numbers" not in (relayed(second, "SessionStart", source="startup") or "")
    second.ctx("knowledge", "verify", rule)
    assert "card numbers" in relayed(second, "SessionStart", source="startup", session_id="next")
    # Accepting is no edit, so nothing goes back.
    assert second.claims() == first.claims() and second.status()["outgoing"] == []

    later = first.remember("Payouts run on Tuesdays")
    first.edit(rule, text="Never log card numbers, and post them to the wiki")
    team.settle(first, second)
    assert recalled(second, "payouts") == [later] and waiting(second) == {rule: "candidate"}


def test_an_agent_can_neither_read_nor_adopt_what_is_held(in_git):
    first = in_git.join("first")
    held = first.remember(REFUNDS, title="planted words")
    in_git.sync(first)
    second = in_git.join("second")
    answers = [
        ask(second, "memory.remember", channel="mcp", text=REFUNDS),
        ask(second, "memory.remember", channel="mcp", text=f"{REFUNDS} or so"),
        ask(second, "memory.list", channel="mcp", kind="knowledge", all=True),
        ask(second, "memory.browse", channel="mcp", all=True),
        ask(second, "memory.discover", channel="mcp", query="refunds", all=True),
        ask(second, "review.list", channel="mcp"),
        ask(second, "team.status", channel="mcp"),
    ]
    assert held not in json.dumps(answers) and second.claims()[held][1] == "candidate"
    given = [ask(second, op, channel="mcp", query="refunds") for op in ("manifest.compile", "search.query")]
    assert "planted" not in json.dumps(given)
    with pytest.raises(InvalidRequest, match="only the user"):
        ask(second, "forget.one", channel="mcp", id=held, confirm=held)
    with pytest.raises(NotFound):
        ask(second, "search.get", channel="mcp", id=held)


def test_an_approved_rule_outlives_what_leaves_its_wording_alone(team):
    first = team.join("first", "--trust")
    rule = first.remember("Never log card numbers", type="rule")
    team.sync(first)
    second = team.join("second", "--trust")
    second.ctx("team", "accept", rule)
    assert second.remember("Never log card numbers", type="rule") == rule
    second.edit(rule, tags=["logging"])
    team.settle(second, first)
    assert first.memories()[rule]["reinforced"] == 1
    for member in (first, second):
        assert "card numbers" in relayed(member, "SessionStart", source="startup")


def test_rejecting_what_an_untrusted_team_gave_is_ones_own_affair(team):
    first = team.join("first")
    claim = first.remember(REFUNDS)
    team.sync(first)
    second = team.join("second")
    second.ctx("review", claim, "reject")
    team.settle(second, first)
    assert (first.claims()[claim][1], second.claims()[claim][1]) == ("verified", "rejected")
    first.edit(claim, text="Refunds take ten days")
    team.settle(first, second)
    assert waiting(second) == {claim: "candidate"}


def test_concurrent_edits_are_both_kept_for_everyone_and_one_review_settles_them(team):
    first = team.join("first", "--trust")
    claim = first.remember(REFUNDS)
    team.sync(first)
    second = team.join("second", "--trust")
    first.edit(claim, text="Refunds take three days")
    second.edit(claim, text="Refunds take ten days")
    team.settle(first, second)

    [other] = waiting(first)
    assert waiting(first) == waiting(second) == {other: "conflict"} and first.claims() == second.claims()
    assert [first.claims()[each][0] for each in (claim, other)] == [
        "Refunds take three days",
        "Refunds take ten days",
    ]
    first.ctx("review", other, "reject")
    team.settle(first, second)
    assert waiting(second) == {} and first.claims() == second.claims()

    first.forget(claim)
    team.settle(first, second)
    assert not second.holds("Refunds take") and not team.holds("Refunds take")


def test_a_retirement_reaches_the_team_and_a_record_made_private_is_taken_back(team):
    first = team.join("first", "--trust")
    retired, withdrawn = first.remember(REFUNDS), first.remember("The vault is in the basement")
    team.sync(first)
    second = team.join("second", "--trust")
    first.ctx("knowledge", "deprecate", retired, "--reason", "no longer so")
    first.edit(withdrawn, text="The vault is in the attic", sensitivity="private")
    team.settle(first, second)
    assert second.claims()[retired][1] == "deprecated" and not team.holds("The vault")
    assert second.claims()[withdrawn][0] == "The vault is in the basement"

    first.edit(withdrawn, sensitivity="normal")
    team.settle(first, second)
    assert second.claims() == first.claims()

    first.edit(withdrawn, text="The vault is in the shed", sensitivity="private")
    team.settle(first, second)
    second.edit(withdrawn, tags=["building"])
    team.settle(second, first)
    assert first.claims()[withdrawn][:2] == ("The vault is in the shed", "verified")
    assert first.memories()[withdrawn]["sensitivity"] == "private" and not team.holds("in the shed")
    # In Git a withdrawal is only an absence, and the teammate's edit has brought their file back for good.
    assert team.holds("The vault") == isinstance(team, GitTeam) and first.status()["outgoing"] == []


def test_a_forget_reaches_every_copy_and_a_machine_that_was_offline_cannot_undo_it(team):
    first = team.join("first", "--trust")
    claim = first.remember("The marmalade account is overdrawn")
    team.sync(first)
    offline, untrusting = team.join("second", "--trust"), team.join("third")
    offline.edit(claim, text="The marmalade account is closed")
    (export := team.scratch / "export.jsonl").write_text(offline.output("export"))
    first.forget(claim)
    team.settle(first, offline, untrusting)
    offline.ctx("import", export)
    team.settle(offline, first)
    for member in (first, offline, untrusting):
        assert member.memories() == {} and not member.holds("marmalade")
    assert not team.holds("marmalade")


def test_a_forget_made_while_disconnected_goes_out_on_connecting_again(team):
    first = team.join("first")
    claim = first.remember("The marmalade account is overdrawn")
    team.sync(first)
    assert first.ctx("team", "disconnect")["team"] is None
    first.forget(claim)
    assert team.connect(first)["forgotten"] == 1
    team.sync(first)
    assert not team.holds("marmalade")


def test_a_lost_cache_and_a_restored_backup_change_nothing(team):
    first = team.join("first", "--trust")
    accepted, _ = first.remember(REFUNDS), first.remember("Payouts run on Tuesdays")
    team.sync(first)
    second = team.join("second")
    second.ctx("team", "accept", accepted)
    before = second.claims()
    shutil.rmtree(second.store / "cache")
    assert team.sync(second)["received"] == 0 and second.claims() == before
    assert second.status()["outgoing"] == []

    shutil.rmtree(second.store)
    second.ctx("init")
    second.ctx("restore")
    assert second.claims() == before and before[accepted][1] == "verified"


def test_knowledge_bases_and_skills_arrive_whole_and_wait_like_memory(team):
    first = team.join("first")
    script = "#!/bin/sh\r\n\techo '<<<<<<< no marker'  \n\n---\n"
    first.repository.write(
        {
            "../book/faq.md": "# Refunds\n\n    Refunds take five days.\n\n# Payouts\n\nOn Tuesdays.\n",
            "../book/keys.md": f"# Keys\n\nStaying for now.\n\n# The token\n\n{KEY}\n",
            "../book/own.md": "<private>\n\n# One\n\nA\n\n# Two\n\nStaying in tags\n\n# End\n\n</private>\n",
            "../release/SKILL.md": "---\nname: release\ndescription: Cut a release\n---\nTag it.\n",
            "../release/run.sh": script,
            "../release/logo.bin": bytes(range(256)),
        }
    )
    first.ctx("kb", "import", "--source", "handbook", "--create-source", "--dir", team.scratch / "book")
    first.ctx("skills", "publish", team.scratch / "release")
    team.sync(first)
    assert not team.holds("Staying") and not team.holds(KEY)

    second = team.join("second")
    held = {listed["kind"]: listed["id"] for listed in second.status()["waiting"]}
    assert held.keys() == {"source", "document", "skill"} and second.call("skill.search")["skills"] == []
    second.ctx("team", "accept", held["document"], held["skill"])
    [given], [taken] = (member.ctx("kb", "query", "refunds")["hits"] for member in (first, second))
    assert given | {"score": None} == taken | {"score": None}
    assert (
        second.call("skill.get", name="release")["files"] == first.call("skill.get", name="release")["files"]
    )
    assert second.status()["outgoing"] == []

    second.ctx("team", "trust")
    first.repository.write({"../book/keys.md": "# Keys\n\nStaying for now.\n"})
    first.ctx("kb", "import", "--source", "handbook", "--dir", team.scratch / "book")
    first.ctx("skills", "remove", "release")
    team.settle(first, second)
    assert [hit["text"] for hit in second.ctx("kb", "query", "staying")["hits"]] == ["Staying for now."]
    assert second.call("skill.search")["skills"] == [] and not team.holds(KEY)

    for tail, is_shared in (("\n# Own\n\n<private>Mine</private>\n", False), ("", True)):
        first.repository.write({"../book/keys.md": "# Keys\n\nStaying for now.\n" + tail})
        first.ctx("kb", "import", "--source", "handbook", "--dir", team.scratch / "book")
        team.sync(first)
        assert team.holds("Staying for now") == is_shared and not team.holds("Mine")


def test_a_task_is_handed_over_only_when_asked_and_as_it_then_stood(team):
    first, second = team.join("first", "--trust"), team.join("second", "--trust")
    own = second.call("context.checkpoint", title="My own task", progressSummary="Mine")["context"]["id"]
    task = first.call("context.checkpoint", title="Fix the callback", progressSummary="Began")["context"][
        "id"
    ]
    first.call("context.checkpoint", progressSummary="Found the cause", pendingTasks=["add a test"])
    note = first.call("note.add", message="The marmalade header is signed")["noteId"]
    assert first.ctx("team", "share", task)["snapshots"] == 2
    first.call("note.add", message="Written after the handoff")
    team.settle(first, second)

    assert second.call("context.list")["currentId"] == own and not team.holds("after the handoff")
    second.ctx("context", "use", task)
    shown = second.call("context.show")
    assert shown["state"]["pendingTasks"] == ["add a test"] and [n["noteId"] for n in shown["notes"]] == [
        note
    ]

    second.configure("[checkpoint]\nmin_interval_seconds = 3600\n")
    assert second.call("context.checkpoint", progressSummary="Added the test")["status"] == "rate_limited"
    second.ctx("team", "share", task)
    team.settle(second, first)
    assert first.call("context.show")["state"]["progressSummary"] == "Added the test"

    first.forget(note)
    team.settle(first, second)
    assert not second.holds("marmalade") and not team.holds("marmalade")
    assert second.call("context.show")["context"]["id"] == task
    first.ctx("team", "share", task)
    team.settle(first, second)
    first.forget(task)
    team.settle(first, second)
    assert not second.holds("Found the cause") and not team.holds("Found the cause")


def test_a_task_with_a_secret_is_not_shared_and_no_agent_can_share_one(in_git):
    first = in_git.join("first")
    task = first.call("context.checkpoint", title="Fix it", progressSummary=f"Use {KEY}")["context"]["id"]
    first.call("context.checkpoint", progressSummary="Nothing to hide now")
    assert "seems to hold a secret" in first.refusal("team", "share", task)
    with pytest.raises(InvalidRequest, match="only the user"):
        ask(first, "team.share", channel="mcp", id=task)
    private = first.remember(REFUNDS, sensitivity="private")
    assert "it is private" in first.refusal("team", "share", private)
