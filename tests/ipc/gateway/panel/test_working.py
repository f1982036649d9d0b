"""Judging and writing Memory in the panel, in real Chromium."""

import pytest
from playwright.sync_api import expect

from hook_calls import Conversation
from memory_calls import ask, key, remember, waiting
from panel_pages import go, statuses

pytestmark = pytest.mark.browser


def learn(shop, *statements, **arguments):
    return [key(shop.call("memory.learn", statement=statement, **arguments)) for statement in statements]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_rejection_is_taken_back_by_button_by_key_and_from_the_records_page(page, shop):
    [memory] = learn(shop, "Amounts are whole cents")
    go(page, "Review")
    for take_back in (button(page, "Undo").click, lambda: page.keyboard.press("u")):
        page.keyboard.press("r")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nothing waits for review")).to_be_visible()
        take_back()
        expect(page.locator("article:focus")).to_contain_text("whole cents")
    page.keyboard.press("u")
    expect(page.get_by_text("Nothing to undo")).to_be_visible()

    ask(shop, "review.settle", ids=[memory], verdict="reject")
    go(page, "Memories")
    page.get_by_label("Status").select_option("rejected")
    page.locator("a.row").click()
    button(page, "Restore").click()
    expect(button(page, "Approve")).to_be_visible()
    assert waiting(shop) == {memory: "candidate"}


def test_a_queue_is_filtered_and_judged_at_once_with_one_undo(page, shop):
    learn(
        shop,
        "Webhooks retry thrice",
        "Amounts are whole cents",
        "The webhook secret rotates",
        "Logs are JSON",
    )
    shop.call("memory.remember", text="Always verify a webhook", type="rule", scope="user", source="agent")
    go(page, "Review")
    page.get_by_role("article", name="Amounts").get_by_role("checkbox").check()
    expect(page.get_by_text("1 selected")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("webh")
    expect(page.locator("article")).to_have_count(3)
    expect(button(page, "Approve selected")).to_be_disabled()
    page.get_by_label("Select all 3 shown").check()
    button(page, "Approve selected").click()
    expect(page.get_by_text("Nothing in the queue matches")).to_be_visible()
    assert len(waiting(shop)) == 2

    button(page, "Undo").click()
    expect(page.locator("article")).to_have_count(3)
    assert len(waiting(shop)) == 5
    for pressed in ("x", "j", "x", "Shift+R", "Enter"):
        page.keyboard.press(pressed)
    expect(page.locator("article")).to_have_count(1)
    assert list(statuses(shop).values()) == ["rejected", "candidate", "rejected", "candidate"]


def test_a_double_click_gives_one_verdict(page, shop):
    _, second = learn(shop, "Amounts are whole cents", "Refunds take five days")
    go(page, "Review")
    button(page, "Approve").first.hover()
    page.mouse.down()
    page.mouse.up()
    # The worst case: the next card's button is under the pointer by the time of the second click.
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article button:hover")).to_contain_text("Approve")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("u")
    expect(page.locator("article")).to_have_count(2)
    assert second in waiting(shop)


def test_a_card_shows_the_text_that_it_retires_and_that_of_its_premise(page, shop):
    old, premise = (key(remember(shop, text)) for text in ("Staging is on port 5432", "We run one region"))
    shop.call("decision.add", text="Keep sessions in SQLite", restsOn=[premise])
    ask(shop, "review.settle", ids=[premise], verdict="reject")
    learn(shop, "The database moved behind a socket", supersedes=[old])
    go(page, "Review")
    expect(page.get_by_role("article", name="The database moved")).to_contain_text(
        "retires this fact:Staging is on"
    )
    expect(page.get_by_role("article", name="Keep sessions")).to_contain_text("We run one region")
    page.keyboard.press("Shift+X")
    page.keyboard.press("Shift+A")
    expect(page.get_by_role("dialog")).to_contain_text("Staging is on port 5432")
    page.keyboard.press("Escape")
    go(page, "Decisions")
    expect(page.locator(".notice")).to_contain_text("We run one region")
    expect(page.locator(".body")).not_to_contain_text(premise)


def test_a_rule_and_a_deadend_are_written_in_a_form(page, shop):
    go(page, "Memories")
    button(page, "New Memory").click()
    form = page.get_by_role("dialog", name="New Memory")
    form.get_by_label("Type").select_option("rule")
    form.get_by_label("Text").fill("Never rewrite shared history")
    form.get_by_label("Evidence").fill("src/pay.py")
    form.get_by_label("refuse these calls").fill("command:git push --force")
    form.get_by_label("Triggers").fill("rebase")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("is not a trigger")
    form.get_by_label("Triggers").fill("keyword:rebase")
    button(form, "Save").click()
    expect(page.locator(".facts").first).to_contain_text("deny:command:git push --force")
    [rule] = shop.call("memory.browse")["memories"]
    assert (rule["triggers"], rule["supportingEvidence"]) == (["keyword:rebase"], ["src/pay.py"])
    assert "Never rewrite shared history" in Conversation(shop).start()

    page.keyboard.press("n")
    form.get_by_label("Type").select_option("deadend")
    form.get_by_label("Scope").select_option("user")
    form.get_by_label("What was tried").fill("Mocking the clock globally")
    form.get_by_label("Why it failed").fill("timeouts never fire")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".large")).to_contain_text("Failed: timeouts never fire")
    assert shop.call("memory.browse", type="deadend")["memories"][0]["scope"] == "user"


@pytest.mark.parametrize(("choice", "kept"), [("Keep theirs", "six"), ("Save mine", "ten")])
def test_an_edit_that_meets_another_shows_both_and_lets_one_be_chosen(page, shop, choice, kept):
    [memory] = learn(shop, "Refunds take five days")
    go(page, "Review")
    page.keyboard.press("e")
    page.get_by_role("dialog").get_by_label("Text").fill("Refunds take ten days")
    shop.call("memory.edit", id=memory, text="Refunds take six days")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("region", name="Theirs")).to_contain_text("six days")
    expect(page.get_by_role("region", name="Yours")).to_contain_text("ten days")
    button(page, choice).click()
    expect(page.locator("dialog")).to_have_count(0)
    assert list(statuses(shop)) == [f"Refunds take {kept} days"]


def test_memories_are_filtered_by_words_or_id_and_the_list_keeps_its_place(page, shop):
    ids = [key(remember(shop, f"Queue {n} drains into bucket b{n}x")) for n in range(40)]
    remember(shop, "Amounts are whole cents")
    go(page, "Memories")
    page.get_by_label("Filter").fill(ids[3])
    expect(page.locator("a.row")).to_contain_text(["b3x"])
    expect(page.locator("a.row")).to_have_count(1)
    page.get_by_label("Filter").fill("bucket DRAIN")
    expect(page.locator("a.row")).to_have_count(40)
    for go_back in (page.go_back, page.get_by_role("link", name="All Memories").click):
        page.locator("a.row", has_text="b9x").focus()
        top = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(button(page, "Forget")).to_be_visible()
        go_back()
        expect(page.locator("a.row:focus")).to_contain_text("b9x")
        assert page.evaluate("scrollY") == top > 0
        expect(page.get_by_label("Filter")).to_have_value("bucket DRAIN")
