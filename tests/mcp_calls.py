"""Calling `ctx agent serve` with the SDK's own client."""

import os
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from projects import CTX


@asynccontextmanager
async def connected(folder, *flags, **options):
    """The client also checks each result against the tool's output schema."""
    server = StdioServerParameters(
        command=CTX, args=["agent", "serve", *flags], cwd=folder, env=dict(os.environ)
    )
    async with Client(server, **options) as client:
        yield client


async def text(client, tool, **arguments):
    """All that a model is shown of a lean tool's reply."""
    answer = await client.call_tool(f"context_{tool}", arguments)
    assert not answer.is_error, answer.content
    assert answer.structured_content is None
    [block] = answer.content
    return block.text


async def refusal(client, tool, **arguments):
    answer = await client.call_tool(f"context_{tool}", arguments)
    assert answer.is_error
    [block] = answer.content
    assert block.text.startswith(f"context_{tool} failed: ")
    return block.text
