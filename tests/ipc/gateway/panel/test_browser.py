"""The panel in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ctx_gateway import control
from hook_calls import Conversation
from panel_pages import go, statuses
from projects import editing, eventually

pytestmark = pytest.mark.browser

HTML = "<img src=x onerror=\"document.title='ran'\"><script>alert(1)</script><i>payload</i> &amp;"
# A control as a screen reader gets it, with no name after its role.
UNNAMED = r'- (button|link|textbox|searchbox|combobox|checkbox|img|progressbar)(?! ")'
VIEWS = (
    *("Overview", "Task", "Review", "Search", "Memories", "Decisions"),
    *("Sessions", "Injections", "Why not", "Usage", "Health"),
)


def test_a_record_from_a_team_names_its_author(page, shop):
    shop.call("memory.learn", statement="Refunds take five days")
    file = shop.store / "knowledge.json"
    eventually(lambda: file.exists() and "Refunds" in file.read_text())
    with editing(file) as knowledge:
        theirs = {
            "knowledgeId": "know-theirs",
            "statement": "Payouts are weekly",
            "fromTeam": {"author": "first"},
        }
        knowledge["items"].append(knowledge["items"][0] | theirs)
    go(page, "Review")
    expect(page.locator("article", has_text="Payouts")).to_contain_text("from first")
    expect(page.locator("article", has_text="Refunds")).not_to_contain_text("from first")


def test_the_queue_is_worked_through_by_keyboard_alone(page, shop, repository):
    shop.verified("Paying returns one", evidence=["src/pay.py"])
    repository.commit({"src/pay.py": "def pay():\n    return 2\n"})
    shop.call("memory.learn", statement="Amounts are floats")
    shop.call("memory.learn", statement="Never push to main", kind="rule")
    focused = page.locator("article:focus")

    page.keyboard.press("2")
    expect(focused).to_contain_text("src/pay.py changed since this was verified")
    page.keyboard.press("j")
    page.keyboard.press("e")
    page.get_by_role("dialog").get_by_label("Text").fill("  ")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Text is empty")
    page.get_by_role("dialog").get_by_label("Text").fill("Amounts are whole cents")
    page.keyboard.press("Control+Enter")
    expect(focused).to_contain_text("Amounts are whole cents")
    page.keyboard.press("a")
    expect(focused).to_contain_text("Never push to main")
    page.keyboard.press("a")
    expect(focused).to_contain_text("Paying returns one")
    page.keyboard.press("r")
    page.keyboard.type("a rare case")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert statuses(shop) == {
        "Paying returns one": "deprecated",
        "Amounts are whole cents": "verified",
        "Never push to main": "verified",
    }
    assert "Never push to main" in Conversation(shop).start()


def test_a_memory_is_found_with_its_reason_and_forgotten_for_good(page, shop):
    memory = shop.verified("The staging password is marmalade")["knowledgeId"]
    shop.call("memory.edit", id=memory, text="The staging passphrase is marmalade", reason="It is longer now")
    shop.verified("Amounts are whole cents")

    page.keyboard.press("/")
    page.get_by_role("searchbox").fill("marmalade (staging")
    expect(page.locator(".row")).to_contain_text("Matched")
    expect(page.locator("mark")).to_have_text(["staging", "marmalade"])
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".timeline li").first).to_contain_text("It is longer now")
    expect(page.locator("del").first).to_have_text("The staging password is marmalade")

    page.keyboard.press("f")
    # Enter alone must not erase anything: the focus begins on Cancel.
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_have_count(0)
    assert b"marmalade" in shop.journal_bytes()
    page.keyboard.press("f")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog", name="Forgotten")).to_contain_text("Beyond reach")
    expect(page.locator(".row")).to_contain_text(["Amounts are whole cents"])
    assert b"marmalade" not in shop.journal_bytes()


def test_a_change_elsewhere_shows_by_itself_and_takes_no_focus(page, shop):
    first = shop.call("memory.learn", statement="Amounts are whole cents")["knowledgeId"]
    go(page, "Review")
    shop.call("memory.learn", statement="Refunds take five days")
    expect(page.locator("article")).to_have_count(2)
    expect(page.locator("nav .count")).to_have_text("2")
    expect(page.locator("article:focus")).to_contain_text("Amounts are whole cents")

    shop.call("review.settle", ids=[first], verdict="approve")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article:focus")).to_have_count(0)

    control.stop()
    expect(page.locator("#live")).to_have_text("Not live")
    expect(page.get_by_text("The gateway does not answer").first).to_be_visible()


def test_html_stays_text_in_every_view_and_fits_a_narrow_window(page, shop):
    text = f"{HTML} {'w' * 70}"
    shop.ctx("capture", "enable")
    shop.call("context.checkpoint", title=text, progressSummary=text, pendingTasks=[text], lastError=text)
    shop.call("note.add", message=text)
    premise = shop.verified(text, tags=[HTML])["knowledgeId"]
    shop.call("decision.add", text=f"Decided: {HTML}", reasons=[text], restsOn=[premise])
    shop.call("memory.deadend", attempt=text, reason=text)
    Conversation(shop).start()
    Conversation(shop).prompt(text, promptId="1")
    page.set_viewport_size({"width": 360, "height": 700})

    def check(said):
        expect(page.locator(".body")).to_contain_text(said)
        assert page.locator("main :is(img, script, i)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert not re.search(UNNAMED, page.locator("body").aria_snapshot(), re.MULTILINE)

    for view in VIEWS:
        go(page, view)
        if view == "Search":
            page.get_by_role("searchbox").fill("payload")
        if view == "Why not":
            page.get_by_label("Prompt").fill(text)
        check(
            {"Sessions": HTML[:40], "Usage": "Characters given", "Health": "journal-writer"}.get(view, HTML)
        )
        if view == "Decisions":
            expect(page.locator(".node")).to_have_count(2)
            expect(page.locator(".relation")).to_have_text("rests on")
        if view in ("Memories", "Sessions"):
            page.locator("a.row").first.click()
            expect(page.locator(".timeline")).to_contain_text("<img src=x")
            check(HTML)
        if view in ("Task", "Sessions"):
            page.locator("summary").first.click()
            expect(page.locator(".unfolded").first).to_contain_text(HTML)
            check(HTML)


def test_an_empty_project_says_what_to_do_and_a_visit_is_for_one_browser(page, browser):
    for view in VIEWS[:-1]:
        go(page, view)
        expect(page.locator(".empty")).to_be_visible()

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="Theme").dblclick()
    page.reload()
    expect(page.get_by_role("button", name="Theme: Dark")).to_be_visible()
    expect(page.locator("body")).not_to_have_css("background-color", light)

    with browser.new_context() as other:
        uninvited = other.new_page()
        uninvited.goto(page.url)
        expect(uninvited.get_by_text("Open the panel from your terminal")).to_be_visible()


def test_a_flagged_memory_shows_the_lines_that_changed_and_is_settled_there(page, shop, repository):
    repository.commit({"limits.py": "MAX_TRIES = 5\n"})
    shop.call("memory.remember", text="MAX_TRIES is 5")
    repository.write({"limits.py": 'MAX_TRIES = "<i>payload</i>"\n'})
    go(page, "Review")
    row = page.get_by_role("article").filter(has_text="MAX_TRIES is 5")
    expect(row).to_contain_text("MAX_TRIES in limits.py has another value")
    expect(row.locator("del")).to_have_text("MAX_TRIES = 5")
    expect(row.locator("ins")).to_have_text('MAX_TRIES = "<i>payload</i>"')
    row.get_by_role("button", name="Still true").click()
    expect(row).to_have_count(0)
