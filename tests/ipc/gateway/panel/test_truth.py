"""What the panel says of the service, the task and what agents were given, in real Chromium."""

import os
import signal

import pytest
from playwright.sync_api import expect

from conversations import store_turns
from ctx_runtime.sessions.import_state import ImportState
from ctx_runtime.store.creation import initialize
from ctx_runtime.store.home import register_project
from hook_calls import Conversation
from memory_calls import ask, key, remember, waiting
from panel_pages import go, open_panel
from projects import Project, eventually

pytestmark = pytest.mark.browser

MEMORY, PROMPT = "The webhook signature covers the raw body", "Does the webhook signature cover the raw body?"


def test_the_first_screen_has_the_next_start_what_was_given_the_import_and_the_queue(page, shop):
    remember(shop, MEMORY)
    shop.call("context.checkpoint", title="Fix the callback", pendingTasks=["add a test"])
    shop.call("memory.learn", statement="Refunds take five days")
    Conversation(shop).prompt(PROMPT, promptId="1")
    expect(page.locator("h1")).to_have_text("Overview")
    expect(page.locator("pre")).to_have_text(Conversation(shop, "next").start())
    expect(page.get_by_role("article", name=MEMORY)).to_be_visible()

    shop.ctx("runtime", "disable")
    shop.ctx("config", "set", "kb.repository", "true")
    ImportState(shop.layout).set_pending_documents(12)
    expect(page.get_by_text("12 still to read")).to_be_visible()
    page.get_by_role("link", name="Candidates").click()
    expect(page.get_by_role("article")).to_contain_text("Refunds take five days")


def test_an_injection_shows_what_was_given_then_and_is_marked_there(page, shop):
    memory = key(remember(shop, MEMORY))
    Conversation(shop).prompt(PROMPT, promptId="1")
    ask(shop, "memory.edit", id=memory, text=f"{MEMORY} and the timestamp")
    go(page, "Injections")
    given = page.get_by_role("article")
    expect(given.get_by_role("link")).to_have_text(MEMORY)
    expect(given).to_contain_text(f"It now says: {MEMORY} and the timestamp")

    given.get_by_role("button", name="Irrelevant").click()
    expect(given).to_contain_text("marked as irrelevant")
    assert MEMORY not in Conversation(shop, "two").prompt(PROMPT)
    page.keyboard.press("r")
    page.keyboard.type("It covers the headers")
    page.keyboard.press("Enter")
    expect(given).to_contain_text("reported as wrong")
    assert waiting(shop) == {memory: "reported_wrong"}

    ask(shop, "forget.one", id=memory, confirm=memory)
    expect(page.locator(".body")).to_contain_text("since been removed")
    expect(page.locator(".body")).not_to_contain_text("covers the raw")


def test_the_gate_gives_its_reasons_for_a_prompt_that_is_picked_or_typed(page, shop):
    shop.ctx("capture", "enable")
    shop.call("memory.learn", statement=MEMORY)
    remember(shop, "Invoice rounding uses half-even mode")
    Conversation(shop).prompt(PROMPT, promptId="1")
    page.keyboard.press("w")
    page.get_by_role("link", name=PROMPT).click()
    expect(page.get_by_label("Prompt")).to_have_value(PROMPT)
    expect(page.locator("a.row", has_text=MEMORY)).to_contain_text("Not verified")
    page.get_by_label("Prompt").fill("Which mode does invoice rounding use?")
    expect(page.locator("a.row", has_text="half-even").locator(".tag.good")).to_have_text("Given")
    expect(page.locator("pre")).to_contain_text("half-even")


def test_a_search_opens_a_document_marks_chinese_as_typed_and_leaves_the_agents_search_alone(page, shop):
    (shop.root / "faq.md").write_text("# Refunds\n\nRefunds reach the card within five working days.\n")
    shop.ctx("kb", "import", "--file", "faq.md", "--source", "handbook", "--create-source")
    remember(shop, "回调验签必须使用原始请求体")
    remember(shop, MEMORY)
    store_turns(shop, ["Which bucket?", "It is amber."])
    ask(shop, "search.query", channel="mcp", query="webhook signature")

    def pack():
        return shop.call("pack.compile", session="chat")["text"]

    before = eventually(lambda: MEMORY in (text := pack()) and text)
    go(page, "Search")
    page.get_by_role("searchbox").fill("回调验签")
    expect(page.locator("mark")).to_have_text(["回调验签"])
    expect(page.get_by_text("Matched 回调验签", exact=True)).to_be_visible()
    page.get_by_role("searchbox").fill("working days")
    page.locator("a.row", has_text="faq.md").click()
    expect(page.locator("pre")).to_contain_text("within five working days")
    assert pack() == before


def test_a_conversation_opens_on_its_digest(page, shop):
    store_turns(shop, ["Why do refunds fail on Mondays?", "The bank's batch locks the table."])
    go(page, "Sessions")
    page.locator("a.row").click()
    expect(page.locator(".card").first.get_by_role("term")).to_have_text(["Asked", "Ended"])
    expect(page.locator(".card").first).to_contain_text("batch locks the table")


def test_the_task_shows_a_note_without_a_task_and_a_checkpoint_that_came_too_soon(page, shop):
    shop.configure("[checkpoint]\nmin_interval_seconds = 3600\n")
    shop.call("note.add", message="The sandbox rejects test cards")
    go(page, "Task")
    expect(page.locator(".body")).to_contain_text("The sandbox rejects test cards")
    shop.call("context.checkpoint", title="Fix the callback", progressSummary="Reading")
    assert shop.call("context.checkpoint", progressSummary="Found the cause")["status"] == "rate_limited"
    expect(page.locator(".body")).to_contain_text("Found the cause")
    expect(page.locator(".body")).to_contain_text("The sandbox rejects test cards")


def test_each_state_of_the_service_is_named_with_what_to_do(page, shop):
    go(page, "Health")
    live, main, pid = page.locator("#live"), page.get_by_role("main"), shop.lease()["pid"]
    expect(main).to_contain_text("journal-writer")
    os.kill(pid, signal.SIGSTOP)
    try:
        expect(live).to_have_text("Not answering")
        expect(main).to_contain_text(f"(pid {pid}) does not answer")
        expect(main).not_to_contain_text("journal-writer")
        assert "suspended" in shop.text("runtime", "status")
    finally:
        os.kill(pid, signal.SIGCONT)
    expect(live).to_have_text("Live")

    shop.ctx("runtime", "disable")
    expect(live).to_have_text("Disabled")
    expect(main.locator(".empty")).to_contain_text("ctx runtime enable")
    # Tests run with CTX_NO_WAKE, so the panel cannot wake it.
    shop.ctx("runtime", "enable")
    expect(live).to_have_text("Stopped")
    expect(main.locator(".empty")).to_contain_text("ctx runtime start")


def test_a_used_link_opens_its_own_project(page, shop, gateway, scratch):
    (scratch / "blog").mkdir()
    blog = Project(scratch / "blog")
    initialize(blog.layout)
    register_project(str(blog.root))
    for project in (blog, shop):
        used = open_panel(page, gateway, project)
        page.goto("about:blank")
        page.goto(used)
        expect(page.locator("#project option:checked")).to_have_text(project.root.name)
