"""The MCP server, on stdio. It is a client like any other, so it outlives any one service."""

import json
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from typing import Any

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


class _QuickResponse(types.JSONRPCResponse):
    """Its result is plain JSON, which pydantic is several times slower to write out."""

    def model_dump_json(self, **_: Any) -> str:
        return compact_json(dict(self)).decode()


async def serve() -> None:
    """Returns when the host closes stdin."""
    client = ClientPool("mcp")
    # The latest result, under its text.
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
    try:
        async with stdio_server() as (incoming, outgoing), outgoing, trio.open_nursery() as nursery:
            passing, passed = anyio.create_memory_object_stream[SessionMessage | Exception]()
            nursery.start_soon(_pass_on, incoming, passing, outgoing.send)
            answering, answered = anyio.create_memory_object_stream[SessionMessage]()
            nursery.start_soon(_pass_back, answered, latest, outgoing.send)
            await server.run(passed, answering, server.create_initialization_options())
    finally:
        client.close()


async def _pass_on(
    incoming: AsyncIterable[SessionMessage | Exception],
    passing: ObjectSendStream[SessionMessage | Exception],
    reply: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """Decline a `server/discover` that opens the connection, and pass on all the rest.

    Answering it would commit the SDK to the newest protocol. A host that tired of waiting for
    a slow start has already sent `initialize`, which would then be refused.
    """
    opened = False
    async with passing:
        async for item in incoming:
            request = item.message if isinstance(item, SessionMessage) else None
            if isinstance(request, types.JSONRPCRequest) and not opened:
                if request.method == "server/discover":
                    await reply(_not_found(request))
                    continue
                opened = True
            await passing.send(item)


async def _pass_back(
    answered: AsyncIterable[SessionMessage],
    latest: Mapping[str, object],
    reply: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """Give each tool's result its `structuredContent`, which is its text, parsed.

    Handed to the SDK, it would be copied twice on its way, which for a Manifest takes milliseconds.
    """
    async for item in answered:
        result = item.message.result if isinstance(item.message, types.JSONRPCResponse) else {}
        if "content" in result and not result.get("isError"):
            text = result["content"][0]["text"]
            result["structuredContent"] = latest.get(text) or read_json(text.encode())
            item = SessionMessage(_QuickResponse.model_construct(**dict(item.message)), item.metadata)
        await reply(item)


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
