import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from panel_pages import open_panel

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.fail("these tests need Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, shop, gateway):
    """The open panel. A script's error, a breach of the policy or a request to elsewhere fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.text.startswith("Failed to load") or faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(gateway.url) or faults.append(sent.url))
        open_panel(page, gateway, shop)
        expect(page.locator("#live")).to_have_text("Live")
        yield page
    assert faults == []
