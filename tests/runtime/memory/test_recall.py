import pytest

from ctx_runtime.api.requests import Origin
from ctx_runtime.memory.recall import MemoryQuery, recall
from ctx_runtime.search.duplicates import Wording
from ctx_runtime.store.v1.fallback import open_fallback

RAW_BODY = "Verify the webhook signature on the raw body"


def ids(result):
    return [hit["id"] for hit in result["hits"]]


def recalled(project, text, **options):
    caller = Origin(worktree=str(project.root), cwd=str(project.root), channel="api").caller()
    query = MemoryQuery(text=text, limits={"knowledge": 3, "deadend": 3}, **options)
    store = open_fallback(project.layout, "a test")
    try:
        return [hit.memory.key for hit in recall(store, caller, query).hits]
    finally:
        store.db.close()


def learn(project, statement, **arguments):
    return project.verified(statement, **arguments)["knowledgeId"]


def test_search_gives_previews_of_verified_memory_and_get_gives_the_whole(routed):
    long = learn(routed, "Some preamble. " * 30 + RAW_BODY)
    deadend = routed.verified_deadend("Parse first", "the signature breaks")["deadendId"]
    routed.call("memory.learn", statement="An unverified signature rumour")
    found = routed.ctx("search", "webhook", "signature")
    assert (found["layer"], found["mode"], ids(found)) == ("L0", "lexical", [long, deadend])
    assert list(found["hits"][0]) == ["id", "kind", "score", "preview"]
    assert "webhook signature" in found["hits"][0]["preview"]
    assert ids(routed.call("search.query", query="signature", k=1)) == [deadend]
    whole = routed.ctx("get", long)
    assert (whole["layer"], whole["truncated"], whole["record"]["statement"]) == ("L2", False, whole["text"])
    head = routed.call("search.get", id=long, head=20)
    assert head["truncated"] and len(head["text"]) <= 20 and "record" not in head


def test_get_knows_notes_and_tasks_and_names_an_unknown_id(project):
    saved = project.ctx("checkpoint", "--title", "Fix it", "--progress", "Found the cause")
    note = project.call("note.add", message="cards are rejected")
    assert project.call("search.get", id=note["noteId"])["text"] == "cards are rejected"
    [context] = project.call("project.status")["contexts"]
    task = project.call("search.get", id=context["contextId"])
    assert (task["text"], saved["status"]) == ("Fix it\nFound the cause", "saved")
    assert project.call("search.get", id=task["record"]["currentSnapshotId"])["kind"] == "snapshot"
    assert "'nope'" in project.refusal("get", "nope")


def test_legacy_mode_finds_a_substring_that_is_no_word(project):
    key = learn(project, RAW_BODY)
    assert ids(project.call("search.query", query="OOK SIGN")) == []
    found = project.call("search.query", query="OOK SIGN", mode="legacy")
    assert (found["mode"], ids(found)) == ("legacy", [key])


def test_asking_for_vectors_without_a_model_gets_keywords_and_the_reason(project):
    key = learn(project, RAW_BODY)
    found = project.call("search.query", query="signature", mode="vector")
    assert (found["mode"], ids(found)) == ("lexical", [key])
    assert "ctx model install" in found["notice"]


def test_feedback_and_files_in_play_lift_a_hit_and_explain_says_so(project):
    first, second = sorted(learn(project, f"Retries are capped in {name}.py") for name in ("aa", "bb"))
    project.call("memory.use", kind="knowledge", id=second, eventId="e1")
    found = project.call("search.query", query="retries", explain=True)
    assert ids(found) == [second, first] and found["hits"][0]["explain"]["uses"] == 1
    path = "src/" + project.call("search.get", id=first)["text"].split()[-1]
    found = project.call("search.query", query="retries", explain=True, paths=[path])
    assert ids(found) == [first, second] and found["hits"][0]["explain"]["fileInPlay"] == path


def test_stale_memory_is_marked_and_ranks_lower(project):
    resting = learn(project, "Payments return one", evidence=["src/pay.py"])
    other = learn(project, "Payments are taken by card, by transfer or in cash at the harbour desk")
    assert ids(project.call("search.query", query="payments")) == [resting, other]
    (project.root / "src/pay.py").write_text("changed\n")
    found = project.call("search.query", query="payments")
    assert ids(found) == [other, resting] and found["hits"][1]["reviewNeeded"]["paths"] == ["src/pay.py"]


def test_the_gate_passes_a_clear_match_and_not_a_passing_mention(project):
    key = learn(project, RAW_BODY)
    chat = "my email signature needs a nicer font, a photo and a quote about sailing"
    assert recalled(project, "webhook signature fails", gated=True) == [key]
    assert recalled(project, chat) == [key]
    assert recalled(project, chat, gated=True) == []


def test_nothing_weaker_takes_the_place_of_what_the_caller_has(project):
    best, weaker = learn(project, RAW_BODY), learn(project, "A webhook signature is in a header")
    prompt = "verify webhook signature raw body"
    assert recalled(project, prompt, exclude=frozenset([best])) == [weaker]
    assert recalled(project, prompt, exclude=frozenset([best]), gated=True) == []


def test_a_query_can_ask_for_lessons_and_deadends_only(project):
    learn(project, "The signature is a fact")
    lesson = learn(project, "The signature taught us", kind="lesson")
    deadend = project.verified_deadend("Skip the signature", "fraud")["deadendId"]
    assert set(recalled(project, "signature", knowledge_kinds=("lesson",))) == {lesson, deadend}


def test_search_shows_a_repeated_claim_once(project):
    for statement in (RAW_BODY, f"Always {RAW_BODY.lower()}."):
        learn(project, statement)
    assert len(ids(project.call("search.query", query="signature"))) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (RAW_BODY, f"Do not {RAW_BODY}"),
        (
            "The checkout service request timeout is 30 seconds",
            "The checkout service request timeout is 60 seconds",
        ),
        (
            "Install the web client packages for release with pnpm",
            "Install the web client packages for release with yarn",
        ),
        ("Prefer pnpm to yarn", "Prefer yarn to pnpm"),
        ("Migrate before the deploy", "Migrate after the deploy"),
    ],
)
def test_a_word_that_matters_makes_another_claim(one, other):
    assert not Wording(one).repeats(Wording(other))


def test_phrases_repeat_whether_they_are_written_with_a_space_or_a_hyphen():
    one = "Always roll back the canary deploy once the rate-limit alarm fires"
    other = "Always roll-back the canary deploy once the rate limit alarm fires"
    assert Wording(one).repeats(Wording(other))


@pytest.mark.parametrize(
    ("query", "fields"),
    [("parse", ["attempt"]), ("signature", ["reason"]), ("parse signature", ["attempt", "reason"])],
)
def test_a_hit_names_the_fields_that_matched(project, query, fields):
    project.verified_deadend("Parse first", "the signature breaks")
    [item] = project.call("manifest.compile", query=query)["selected"]
    assert item["matchedFields"] == fields


def test_a_crowd_of_repeats_does_not_hide_what_ranks_below_it(served):
    for _ in range(15):
        learn(served, RAW_BODY)
    other = learn(served, "The signature is in a header")
    assert ids(served.call("search.query", query="webhook signature", k=2))[1:] == [other]
