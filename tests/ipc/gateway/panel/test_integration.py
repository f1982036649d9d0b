"""The panel together with a team, the proxy, and real hook and MCP processes."""

import pytest
import trio
from playwright.sync_api import expect

import mcp_calls
from ctx_gateway.proxy.upstreams import AgentConnection, record_connection
from ctx_runtime.store.home import register_project
from hook_calls import hook, injected
from memory_calls import remember
from mock_upstream import mock_upstream
from panel_pages import go, open_panel
from teams import GitTeam

pytestmark = pytest.mark.browser

MEMORY = "Invoice rounding uses half-even mode in the billing module"
PROMPT = "How does invoice rounding work in the billing module?"


def test_forgetting_a_shared_memory_warns_and_reaches_a_teammates_store(page, gateway, scratch):
    team = GitTeam(scratch)
    first = team.join("first", "--trust")
    first.remember(MEMORY)
    team.sync(first)
    second = team.join("second", "--trust")
    assert second.holds("half-even")

    register_project(str(first.root))
    open_panel(page, gateway, first)
    go(page, "Memories")
    page.locator("a.row").click()
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("Everyone who shares git:docs/memory loses it too")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog", name="Forgotten")).to_contain_text("your teammates' stores")
    page.goto("about:blank")

    team.settle(first, second)
    assert second.memories() == {} and not second.holds("half-even")


def test_what_the_proxy_injects_is_listed(page, shop, gateway):
    remember(shop, MEMORY)
    with mock_upstream() as upstream:
        record_connection("bot", AgentConnection(upstream.url, gateway.port))
        messages = [{"role": "user", "content": PROMPT}]
        gateway.http.post(f"/a/bot/p/{shop.root.name}/v1/chat/completions", json={"messages": messages})
        assert MEMORY in upstream.received[-1].content.decode()
    go(page, "Injections")
    expect(page.get_by_role("article", name=MEMORY)).to_contain_text("Matched the prompt")


def test_usage_equals_what_hook_and_mcp_processes_printed(shop, request):
    remember(shop, MEMORY)
    shop.call("context.checkpoint", title="Fix the callback", progressSummary="Found the cause")
    payload = {"session_id": "s", "cwd": str(shop.root)}
    hooks = [
        injected(hook(shop, "claude-code", "session-start", payload)),
        injected(hook(shop, "claude-code", "user-prompt", payload | {"prompt": PROMPT})),
    ]

    async def use_tools():
        async with mcp_calls.connected(shop.root, "--lean") as client:
            return [await mcp_calls.text(client, "search", query=query) for query in ("invoice", "heron")]

    tools = trio.run(use_tools)
    assert "Fix the callback" in hooks[0] and MEMORY in hooks[1] and MEMORY in tools[0]

    page = request.getfixturevalue("page")
    go(page, "Usage")
    for channel, texts in (("Hooks", hooks), ("MCP", tools)):
        cells = page.get_by_role("row", name=channel).get_by_role("cell")
        expect(cells).to_contain_text([channel, "2", f"{len(''.join(texts)):,}"])
    total = page.locator(".figure", has_text="characters given").locator("b")
    expect(total).to_have_text(f"{len(''.join(hooks + tools)):,}")
    page.get_by_text("Growth and timings").click()
    expect(page.get_by_role("heading", name="Memories added")).to_be_visible()
