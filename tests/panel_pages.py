"""Moving about the panel in a browser. The policy forbids `eval`, so every wait is on an element."""

from playwright.sync_api import expect

from ctx_gateway.panel import links
from ctx_runtime.model.identity import path_id


def open_panel(page, gateway, project):
    """Returns the link, which is then used up."""
    link = links.make_link(gateway.url, path_id(str(project.root)))
    page.goto(link)
    expect(page.locator("#project option:checked")).to_have_text(project.root.name)
    return link


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator("h1")).to_have_text(view)
    expect(page.locator(".body")).to_have_attribute("aria-busy", "false")


def statuses(shop):
    return {m["statement"]: m["status"] for m in shop.call("memory.list", kind="knowledge", all=True)}
