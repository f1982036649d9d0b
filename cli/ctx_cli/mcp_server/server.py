"""The MCP server, on stdio.

It holds no store. Each tool call becomes an operation, sent by the same client as a command's, so the
server outlives a restart of the service and works without one.
"""

import json
import logging
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from contextlib import closing, redirect_stdout
from typing import Any, TextIO

import anyio
import trio
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from ctx_cli.mcp_server.tools import INSTRUCTIONS, TOOL_LIST, TOOLS
from ctx_ipc.pool import ClientPool
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.version import VERSION
from ctx_runtime.model.identity import compact_json, read_json
from ctx_runtime.workspace.layout import locate

log = logging.getLogger(__name__)

NAME = "fluffy-context"


async def serve() -> None:
    """Returns when the host closes stdin."""
    client = ClientPool("mcp")
    # The latest result by its JSON text, which saves parsing that text again.
    latest: dict[str, object] = {}

    async def call_tool(
        _: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            result = await _run(client, call.name, dict(call.arguments or {}))
        except Exception as error:
            if not isinstance(error, CtxError):
                log.exception("%s failed", call.name)
            return types.CallToolResult(content=[_text(f"{call.name[:80]} failed: {error}")], is_error=True)
        latest.clear()
        latest[text := compact_json(result).decode()] = result
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    server = Server(
        NAME, version=VERSION, instructions=INSTRUCTIONS, on_list_tools=_list_tools, on_call_tool=call_tool
    )
    with (
        closing(client),
        open(1, "w", encoding="utf-8", newline="\n", closefd=False) as stdout,  # noqa: ASYNC230
        # Only the protocol may reach the host.
        redirect_stdout(sys.stderr),
    ):
        stdio = stdio_server(stdout=anyio.wrap_file(stdout))
        async with stdio as (incoming, outgoing), outgoing, trio.open_nursery() as nursery:
            send_request, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
            nursery.start_soon(_forward_requests, incoming, send_request, outgoing.send)
            send_reply, replies = anyio.create_memory_object_stream[SessionMessage]()
            nursery.start_soon(_write_replies, replies, latest, stdout, outgoing.send)
            await server.run(requests, send_reply, server.create_initialization_options())


async def _forward_requests(
    incoming: AsyncIterable[SessionMessage | Exception],
    requests: ObjectSendStream[SessionMessage | Exception],
    reply: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """Decline a `server/discover` that opens the connection, and forward everything else.

    Answering it would commit the SDK to the newest protocol. A host that stopped waiting for
    a slow start has already sent `initialize`, which would then be refused.
    """
    opened = False
    async with requests:
        async for item in incoming:
            request = item.message if isinstance(item, SessionMessage) else None
            if isinstance(request, types.JSONRPCRequest) and not opened:
                if request.method == "server/discover":
                    await reply(_not_found(request))
                    continue
                opened = True
            await requests.send(item)


async def _write_replies(
    replies: AsyncIterable[SessionMessage],
    latest: Mapping[str, object],
    stdout: TextIO,
    send: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """Write each tool result with its `structuredContent`, and leave every other message to the SDK.

    The SDK would copy that content twice and then encode it with pydantic, which makes `context_compile`
    0.12 B slower (a sixth), and which fails on a lone surrogate in stored text. A line is one write to a
    buffered file, so it cannot interleave with one of the SDK's.
    """

    def write(line: bytes) -> None:
        stdout.buffer.write(line)
        stdout.buffer.flush()

    async for item in replies:
        result = item.message.result if isinstance(item.message, types.JSONRPCResponse) else {}
        if "content" in result and not result.get("isError"):
            text = result["content"][0]["text"]
            result["structuredContent"] = latest.get(text) or read_json(text.encode())
            await trio.to_thread.run_sync(write, compact_json(dict(item.message)) + b"\n")
        else:
            await send(item)


def _not_found(request: types.JSONRPCRequest) -> SessionMessage:
    error = types.ErrorData(code=types.METHOD_NOT_FOUND, message="Method not found")
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error))


async def _run(client: ClientPool, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if name not in TOOLS:
        raise InvalidRequest(f"there is no such tool; the tools are {', '.join(TOOLS)}")
    tool = TOOLS[name]
    path = arguments.pop("path", None)
    if not isinstance(path, str | None):
        raise InvalidRequest("path must be text")
    place = locate(path)
    # Models write null for what they mean to leave out.
    given = {key: value for key, value in arguments.items() if value is not None or key in tool.nullable}
    return tool.shaped(await client.call(place, tool.operation, given), place.layout.root)


async def _list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=json.loads(await trio.Path(TOOL_LIST).read_bytes()))


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text.encode(errors="replace").decode())
