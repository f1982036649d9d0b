"""The MCP server, on stdio.

It holds no store. Each tool call becomes an operation, sent by the same client as a command's, so the
server outlives a restart of the service and works without one.
"""

import logging
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import trio
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from ctx_cli.mcp_server import upgrade
from ctx_cli.mcp_server.arguments import typed
from ctx_cli.mcp_server.bounded_input import BoundedInput
from ctx_cli.mcp_server.lean import LEAN_INSTRUCTIONS, LEAN_TOOLS
from ctx_cli.mcp_server.roots import HostRoots
from ctx_cli.mcp_server.tools import INSTRUCTIONS, TOOL_LIST, TOOLS
from ctx_ipc.pool import ClientPool
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.base.version import VERSION
from ctx_runtime.model.identity import compact_json, read_json
from ctx_runtime.workspace.layout import Place

log = logging.getLogger(__name__)

NAME = "fluffy-context"


class _ToolCalls:
    """Answers `tools/list` and `tools/call`, with the lean tools or the full set."""

    def __init__(self, lean: bool, client: ClientPool, nursery: trio.Nursery) -> None:
        self._lean, self._client, self._nursery = lean, client, nursery
        # Read at the start, since an upgrade replaces the file.
        listed = (
            [t.definition for t in LEAN_TOOLS.values()] if lean else read_json(Path(TOOL_LIST).read_bytes())
        )
        self._definitions: dict[str, Any] = {definition["name"]: definition for definition in listed}
        self.roots = HostRoots()
        # The latest result by its JSON text, which saves parsing that text again.
        self.latest: dict[str, object] = {}

    async def list_tools(self, _: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(self._definitions.values()))

    async def call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name not in self._definitions:
                raise InvalidRequest(f"there is no such tool; the tools are {', '.join(self._definitions)}")
            arguments = typed(call.arguments or {}, self._definitions[call.name]["inputSchema"])
            place = await self.roots.place(context.session, arguments.pop("path", None))
            if upgrade.has_happened():
                there = arguments | {"path": place.cwd}
                result = await _in_thread(upgrade.call_new_server, self._lean, call.name, there)
                return _reply(result["content"][0]["text"], is_error=bool(result.get("isError")))
            text = await _in_thread(self._answer, place, call.name, arguments)
        except Exception as error:
            if not isinstance(error, CtxError):
                log.exception("%s failed", call.name)
            return _reply(f"{call.name[:80]} failed: {error}", is_error=True)
        self._nursery.start_soon(_in_thread, self._count, place, call.name, arguments, text)
        return _reply(text)

    def _answer(self, place: Place, name: str, arguments: dict[str, Any]) -> str:
        with self._client.borrow(place) as client:
            if self._lean:
                return LEAN_TOOLS[name].answer(client, arguments)
            tool = TOOLS[name]
            # Models write null for what they mean to leave out.
            given = {
                key: value for key, value in arguments.items() if value is not None or key in tool.nullable
            }
            result = tool.shaped(client.call(tool.operation, given), place.layout.root)
        self.latest.clear()
        self.latest[text := compact_json(result).decode()] = result
        return text

    def _count(self, place: Place, name: str, arguments: dict[str, Any], text: str) -> None:
        opened = arguments.get("id") if name == "context_get" else None
        reads = self._definitions[name]["annotations"]["readOnlyHint"]
        with self._client.borrow(place) as client:
            client.count_given(text, opened, names_memory=reads)


async def serve(lean: bool) -> None:
    """Returns when the host closes stdin."""
    client = ClientPool("mcp")
    with (
        closing(client),
        open(1, "w", encoding="utf-8", newline="\n", closefd=False) as stdout,  # noqa: ASYNC230
        # Only the protocol may reach the host.
        redirect_stdout(sys.stderr),
    ):
        stdin = cast(TextIO, BoundedInput(sys.stdin.buffer, stdout))
        stdio = stdio_server(anyio.wrap_file(stdin), anyio.wrap_file(stdout))
        async with stdio as (incoming, outgoing), outgoing, trio.open_nursery() as nursery:
            calls = _ToolCalls(lean, client, nursery)
            server = Server(
                NAME,
                version=VERSION,
                instructions=LEAN_INSTRUCTIONS if lean else INSTRUCTIONS,
                on_list_tools=calls.list_tools,
                on_call_tool=calls.call_tool,
            )
            send_request, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
            nursery.start_soon(_forward_requests, incoming, send_request, outgoing.send, calls.roots)
            send_reply, replies = anyio.create_memory_object_stream[SessionMessage]()
            nursery.start_soon(_write_replies, replies, None if lean else calls.latest, stdout, outgoing.send)
            await server.run(requests, send_reply, server.create_initialization_options())


async def _forward_requests(
    incoming: AsyncIterable[SessionMessage | Exception],
    requests: ObjectSendStream[SessionMessage | Exception],
    reply: Callable[[SessionMessage], Awaitable[None]],
    roots: HostRoots,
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
            if getattr(request, "method", None) == "notifications/roots/list_changed":
                roots.forget()
            await requests.send(item)


async def _write_replies(
    replies: AsyncIterable[SessionMessage],
    latest: Mapping[str, object] | None,
    stdout: TextIO,
    send: Callable[[SessionMessage], Awaitable[None]],
) -> None:
    """Write each tool result with its `structuredContent`, and leave every other message to the SDK.

    The SDK would copy that content twice and then encode it with pydantic, which makes `context_compile`
    0.12 B slower (a sixth), and which fails on a lone surrogate in stored text. A line is one write to a
    buffered file, so it cannot interleave with one of the SDK's. The lean tools have no such content, and no
    `latest`.
    """

    def write(line: bytes) -> None:
        stdout.buffer.write(line)
        stdout.buffer.flush()

    async for item in replies:
        result = item.message.result if isinstance(item.message, types.JSONRPCResponse) else {}
        if latest is not None and "content" in result and not result.get("isError"):
            text = result["content"][0]["text"]
            result["structuredContent"] = latest.get(text) or read_json(text.encode())
            await trio.to_thread.run_sync(write, compact_json(dict(item.message)) + b"\n")
        else:
            await send(item)


def _not_found(request: types.JSONRPCRequest) -> SessionMessage:
    error = types.ErrorData(code=types.METHOD_NOT_FOUND, message="Method not found")
    return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error))


async def _in_thread(work: Callable[..., Any], *arguments: object) -> Any:
    """Cancelling returns at once, but a write that was sent may be applied."""
    return await trio.to_thread.run_sync(work, *arguments, abandon_on_cancel=True)


def _reply(text: str, *, is_error: bool = False) -> types.CallToolResult:
    block = types.TextContent(type="text", text=text.encode(errors="replace").decode())
    return types.CallToolResult(content=[block], is_error=is_error)
