"""The gate as a user meets it: its setting, `ctx search --why-not`, and feedback on a wrong injection."""

from hook_calls import Conversation

FACT = "Verify the webhook signature on the raw body"
ASKING = "why is the webhook signature wrong?"
ICON = "draw an icon for the webhook signature page"


def learn(project, statement=FACT, **arguments):
    return project.verified(statement, **arguments)["knowledgeId"]


def reasons(project, text=ASKING, **arguments):
    with project.client("cli") as client:
        report = client.call("search.gate", {"query": text, **arguments})
    return {candidate["id"]: candidate["reason"] for candidate in report["candidates"]}


def given(project, prompt):
    return project.call("hook.prompt", prompt=prompt)["text"]


def test_the_report_has_the_hooks_text_and_each_candidates_features(routed):
    key, weak = learn(routed), learn(routed, "An email signature names the office, its hours and its street")
    report = routed.ctx("search", "--why-not", ASKING)
    assert report["text"] == given(routed, ASKING) and FACT in report["text"]
    first, second = report["candidates"]
    assert (first["id"], first["given"], first["reason"], first["preview"]) == (key, True, "passed", FACT)
    assert (second["id"], second["given"], second["reason"]) == (weak, False, "below_threshold")
    assert second["probability"] < report["threshold"] < first["probability"] <= 1
    effects = [abs(feature["effect"]) for feature in first["features"]]
    assert effects == sorted(effects, reverse=True)
    shown = routed.text("search", "--why-not", ASKING)
    assert "below the threshold" in shown and first["features"][0]["description"] in shown


def test_the_setting_moves_the_threshold_and_search_ignores_it(project):
    key = learn(project)
    prompts = (ASKING, "the signature of my letter is smudged", "my email signature needs a font and a photo")
    prompts += ("my email signature needs a nicer font, a photo and a quote about sailing",)
    spoken = []
    for level in ("quiet", "normal", "eager"):
        project.ctx("config", "set", "recall.gate", level)
        spoken.append(sum(FACT in given(project, prompt) for prompt in prompts))
        assert project.call("search.query", query=prompts[-1])["hits"][0]["id"] == key
    assert 0 < spoken[0] < spoken[1] < spoken[2]
    assert "quiet, normal, eager" in project.refusal("config", "set", "recall.gate", "loud")


def test_it_names_what_a_conversation_has_and_asking_gives_it_nothing(served):
    key = learn(served)
    assert reasons(served, session="one") == reasons(served, session="one") == {key: "passed"}
    assert FACT in Conversation(served, "one").prompt(ASKING)
    assert reasons(served, session="one") == {key: "already_given"}
    assert reasons(served, session="two") == {key: "passed"}


def test_it_names_why_a_record_is_no_candidate_and_withholds_its_text(served):
    def remember(text, **arguments):
        return served.call("memory.remember", text=text, **arguments)["knowledgeId"]

    expected = {
        remember("The webhook signature is frozen until spring", expires="2020-01-01"): "expired",
        remember("A wrong webhook signature is logged", scope="session", scopeId="other"): "wrong_scope",
        served.call("memory.learn", statement="Stripe signs: webhook signature")[
            "knowledgeId"
        ]: "not_verified",
        served.ctx("remember", "The webhook signature key is here", "--sensitivity", "secret")[
            "knowledgeId"
        ]: "secret",
    }
    report = served.ctx("search", "--why-not", ASKING)
    assert {candidate["id"]: candidate["reason"] for candidate in report["candidates"]} == expected
    assert report["text"] == "" and not any("preview" in candidate for candidate in report["candidates"])
    with served.client("mcp") as agent:
        seen = agent.call("search.gate", {"query": ASKING})["candidates"]
    assert {candidate["reason"] for candidate in seen} == {"expired", "not_verified"}


def test_it_says_when_there_is_no_room_or_recall_is_off(project):
    key = learn(project)
    for setting in ("prompt_budget = 10", "max_injected = 0"):
        project.configure(f"[recall]\n{setting}\n")
        assert reasons(project) == {key: "no_room"}
    assert project.call("search.gate", query="yes, commit it")["blocked"] == "go_ahead"
    project.configure('[recall]\nmode = "manual"\n')
    assert reasons(project) == {key: "recall_is_manual"}


def test_a_flag_that_a_hook_has_no_use_for_is_refused(project):
    assert "--kind" in project.run("search", "--why-not", "--kind", "turn", ASKING).stderr


def test_memory_that_the_caller_cannot_have_does_not_outshine_what_it_can(served):
    prompt = "verify the Stripe webhook signature on the raw body behind nginx"
    for number in range(100, 114):
        served.call("memory.remember", text=f"{prompt}, case {number}", scope="session", scopeId="other")
    key = learn(served)
    assert served.call("search.query", query=prompt, scopeId="other", k=15)["hits"][-1]["id"] == key
    assert FACT in Conversation(served).prompt(prompt)


def test_passages_are_in_the_report(served):
    served.call("kb.import", source="handbook", createSource=True, name="a.md", text=f"# Webhooks\n\n{FACT}.")
    served.ctx("kb", "enable", "--source", "handbook")
    assert list(reasons(served).values()) == ["passed"]


def test_feedback_keeps_a_memory_from_that_prompt_on_every_route_and_not_from_others(served):
    key = learn(served)
    assert FACT in Conversation(served, "one").prompt(ICON)
    assert served.ctx("feedback", "irrelevant", key)["recorded"]
    assert not served.ctx("feedback", "irrelevant", key)["recorded"]
    assert FACT not in Conversation(served, "two").prompt(ICON)
    assert reasons(served, ICON) == {key: "turned_down"}
    served.stop()
    assert FACT not in given(served, "drawing the icon of our webhook signature pages")
    assert FACT in given(served, "verify the signature on the raw body")
    assert "reviewNeeded" not in served.call("search.query", query=ICON)["hits"][0]
    assert b"icon" not in (served.store / "knowledge.json").read_bytes()


def test_feedback_is_about_the_callers_own_conversation_first(served):
    key = learn(served)
    Conversation(served, "one").prompt(ICON)
    Conversation(served, "two").prompt("verify the raw body")
    served.call("memory.feedback", session="one", id=key, verdict="irrelevant")
    assert FACT not in given(served, ICON) and FACT in given(served, "verify the raw body")


def test_a_dispute_keeps_it_from_that_prompt_until_it_is_settled(served):
    key = learn(served)
    Conversation(served).prompt(ASKING)
    served.ctx("feedback", "wrong", key)
    assert FACT not in given(served, ASKING)
    served.ctx("edit", key, f"{FACT} only")
    assert FACT in given(served, ASKING)


def test_feedback_on_what_an_error_drew_keeps_it_from_that_error_alone(served):
    key = learn(served, "No module named 'jamjar' means that the old server is up. So does listen EADDRINUSE")

    def after(session, output):
        return Conversation(served, session).tool(
            toolName="Bash", toolInput="./serve", toolOutput=output, failed=True
        )

    missing = "ModuleNotFoundError: No module named 'jamjar'"
    assert "old server" in after("one", missing)
    assert served.ctx("feedback", "irrelevant", key)["recorded"]
    assert after("two", missing) == ""
    assert "old server" in after("three", "Error: listen EADDRINUSE: address already in use :::3000")


def test_feedback_needs_a_prompt_that_it_can_know_again(project):
    key = learn(project)
    assert "--prompt" in project.refusal("feedback", "irrelevant", key)
    assert "no word" in project.refusal("feedback", "irrelevant", key, "--prompt", "is it?")
    assert "`prompt`" in project.call("memory.feedback", id=key, verdict="helped", prompt=ICON)["warning"]
    project.ctx("feedback", "irrelevant", key, "--prompt", ICON)
    assert FACT not in given(project, ICON)
