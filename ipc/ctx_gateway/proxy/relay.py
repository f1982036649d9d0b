"""Forward `/a/AGENT[/p/PROJECT]/v1/...` to the agent's provider, and stream the response back.

The provider's key passes through and is never stored or logged; the gateway's own token is removed from the
headers and the query. If the client disconnects, the upstream request is cancelled, and if the upstream
stream breaks, the client's breaks too, so neither side mistakes a partial answer for a whole one.
"""

import logging
import re
import zlib
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import unquote, urlsplit

import httpx2
import trio
from attrs import evolve, frozen
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Mount
from starlette.types import Receive, Scope, Send

from ctx_gateway import files
from ctx_gateway.component import Component, Gateway
from ctx_gateway.guard import has_token
from ctx_gateway.projects import PROJECT_HEADER, SESSION_HEADER, header_text
from ctx_gateway.proxy.adviser import Advice, Adviser, ModelRequest
from ctx_gateway.proxy.conversations import RequestSource
from ctx_gateway.proxy.dialects import DIALECTS, Dialect
from ctx_gateway.proxy.reply_reader import EITHER_HEADER, READABLE_ENCODINGS, ReplyReader
from ctx_gateway.proxy.upstreams import checked_upstream, is_loopback, read_connections
from ctx_gateway.responses import failure_response
from ctx_ipc.host_variables import SESSION_HEADERS
from ctx_runtime.base.errors import CtxError, InvalidRequest, NotFound, Unavailable

log = logging.getLogger(__name__)

Headers = list[tuple[bytes, bytes]]

# Anthropic's clients add /v1 to whatever they are given, so it may come twice.
_ADDRESS = re.compile(r"/a/([^/]+)(?:/p/([^/]+))?(?:/v1){1,2}(/.*)?")
_HOST_SESSION_HEADERS = (*SESSION_HEADERS, "session-id", "session_id", "x-session-id")
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
    *(b"te", b"trailer", b"transfer-encoding", b"upgrade", b"host", b"expect", b"http2-settings"),
}
# A larger request is passed on unread.
_MAX_READ = 64 * 1024 * 1024
# After this long a request goes upstream with only what it was given before.
_RECALL_SECONDS = 6.0
# A model may think for many minutes, and it is the client that decides when to give up.
_TIMEOUT = httpx2.Timeout(None, connect=30)


@frozen
class _Destination:
    source: RequestSource
    url: str
    dialect: Dialect | None


def proxy(gateway: Gateway) -> Component:
    return Component([Mount("/a", _Relay(gateway))])


class _Relay:
    def __init__(self, gateway: Gateway) -> None:
        self._nursery = gateway.nursery
        self._adviser = Adviser()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        request = Request(scope, receive)
        try:
            await self._relay(request, send)
        except ClientDisconnect:
            return

    async def _relay(self, request: Request, send: Send) -> None:
        chunks, buffered, size = request.stream(), [], 0
        async for chunk in chunks:
            buffered.append(chunk)
            if (size := size + len(chunk)) > _MAX_READ:
                break
        destination = _destination_of(request)
        headers, advice, is_read = _forwarded_headers(request), None, trio.Event()
        if is_whole := size <= _MAX_READ:
            is_read.set()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_cancel_on_disconnect, request, is_read, nursery.cancel_scope)
            if destination.dialect and is_whole:
                buffered = [b"".join(buffered)]
                advice = await self._advice(destination.source, destination.dialect, request, buffered[0])
            if advice and advice.body:
                headers = _without(headers, b"content-encoding")
                buffered, size, advice = [advice.body], len(advice.body), evolve(advice, body=None)
            if is_whole and size:
                headers = [*_without(headers, b"content-length"), (b"content-length", b"%d" % size)]
            if advice and advice.reads_reply:
                headers = _only_readable_encodings(headers)
            body = _body(buffered, None if is_whole else chunks, is_read) if size else None
            outgoing = httpx2.Request(request.method, destination.url, headers=headers, content=body)
            await self._exchange(outgoing, destination, advice, request, send)
            nursery.cancel_scope.cancel()

    async def _advice(
        self, source: RequestSource, dialect: Dialect, request: Request, content: bytes
    ) -> Advice | None:
        encoding = request.headers.get("content-encoding", "identity").lower()

        def read() -> ModelRequest | None:
            if encoding == "identity":
                return self._adviser.read(source, dialect, content)
            return self._adviser.read(
                source, dialect, zlib.decompressobj(EITHER_HEADER).decompress(content, _MAX_READ)
            )

        if encoding not in READABLE_ENCODINGS:
            log.warning(
                "nothing was recalled for %s: it compresses requests with %.20s", source.agent, encoding
            )
            return None
        with _surviving(source):
            if found := await trio.to_thread.run_sync(read):
                prefix = found.conversation.prefix
                with _surviving(source), trio.fail_after(_RECALL_SECONDS):
                    prefix = await trio.to_thread.run_sync(
                        self._adviser.recall, found, abandon_on_cancel=True
                    )
                return await trio.to_thread.run_sync(self._adviser.extend, found, prefix)
        return None

    async def _exchange(
        self,
        outgoing: httpx2.Request,
        destination: _Destination,
        advice: Advice | None,
        request: Request,
        send: Send,
    ) -> None:
        try:
            response = await _client(is_loopback(outgoing.url.host)).send(outgoing, stream=True)
        except ClientDisconnect:
            return
        except (httpx2.HTTPError, ImportError) as error:
            # An ImportError names the package that the user's SOCKS proxy needs.
            message = f"the ctx gateway got no answer from {outgoing.url.netloc.decode()}: {_cause(error)}"
            log.warning("%s", message)
            await failure_response(502, Unavailable.code, message)(request.scope, request.receive, send)
            return
        reader = None
        if advice and destination.dialect and response.is_success:
            advice.progress.is_answered = True
            if advice.reads_reply:
                described = (response.headers.get(name, "") for name in ("content-type", "content-encoding"))
                reader = ReplyReader(destination.dialect, *described)
        try:
            headers = _end_to_end(response.headers.raw)
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            held = b""
            async for chunk in response.aiter_raw():
                if advice and reader:
                    await self._read_reply(advice, reader, chunk)
                    # JSON can be read only when it is whole, and the client must not have it whole before.
                    if not reader.is_stream:
                        chunk, held = held, chunk
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            if advice and reader:
                await self._read_reply(advice, reader, None)
        except httpx2.HTTPError as error:
            # With no last chunk the connection is dropped, and the client sees the break as it was.
            log.warning("the response for %s broke off: %s", destination.source.agent, _cause(error))
            reader = None
            return
        finally:
            # Many clients hang up as soon as they have seen the last event.
            if advice and reader:
                self._conclude(advice, reader)
            with trio.CancelScope(shield=True):
                await response.aclose()
        await send({"type": "http.response.body", "body": held})

    async def _read_reply(self, advice: Advice, reader: ReplyReader, chunk: bytes | None) -> None:
        """None ends the reply. Its id is saved before the client has it, and can send the next request."""
        had_id = bool(reader.response_id)
        if chunk is None:
            reader.finish()
        else:
            reader.feed(chunk)
        if advice.may_be_stored and reader.response_id and not had_id:
            await trio.to_thread.run_sync(self._adviser.note_stored, advice, reader.response_id)

    def _conclude(self, advice: Advice, reader: ReplyReader) -> None:
        reader.finish()
        if advice.captures and reader.answer.strip() and not reader.calls_tool:
            self._nursery.start_soon(self._capture, advice, reader.answer)

    async def _capture(self, advice: Advice, answer: str) -> None:
        try:
            await trio.to_thread.run_sync(self._adviser.capture, advice, answer)
        except Exception:
            log.exception("an answer of %s was not recorded", advice.agent)


@contextmanager
def _surviving(source: RequestSource) -> Iterator[None]:
    """Whatever goes wrong with recall, the agent's work goes on."""
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, CtxError | trio.TooSlowError | zlib.error)
        log.warning("nothing was recalled for %s: %r", source.agent, error, exc_info=not is_expected)


def _destination_of(request: Request) -> _Destination:
    if not has_token(request):
        raise HTTPException(401, f"the proxy needs {files.TOKEN_HEADER}; `ctx gateway token` prints it")
    if not (address := _ADDRESS.fullmatch(request.scope["raw_path"].decode("latin-1"))):
        raise NotFound("the proxy's addresses begin /a/AGENT/v1 or /a/AGENT/p/PROJECT/v1")
    agent, project, path = unquote(address[1]).lower(), address[2], address[3] or ""
    if (connection := read_connections().get(agent)) is None:
        raise NotFound(f"{agent[:80]!r} is not connected; run `ctx connect AGENT UPSTREAM_URL --apply`")
    if ".." in re.split(r"[/\\]", unquote(path)):
        raise InvalidRequest("a path may not climb out of the upstream's with `..`")
    base = checked_upstream(connection.upstream)
    # Providers of Anthropic's protocol publish their address without the version.
    if "anthropic-version" in request.headers and not re.search(r"/v\d+$", urlsplit(base).path):
        base += "/v1"
    token = files.token()
    query = "&".join(
        part for part in request.scope["query_string"].decode("latin-1").split("&") if token not in part
    )
    source = RequestSource(
        agent=agent,
        project=unquote(project) if project else header_text(request, PROJECT_HEADER),
        session=header_text(request, SESSION_HEADER),
        host_session=next(filter(None, map(request.headers.get, _HOST_SESSION_HEADERS)), None),
    )
    dialect = DIALECTS.get(path.rstrip("/")) if request.method == "POST" else None
    return _Destination(source, base + path + (query and f"?{query}"), dialect)


@cache
def _client(loopback: bool) -> httpx2.AsyncClient:
    """Requests are built by hand, so it adds no header or cookie of its own, and it follows no redirect."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30)
    # Without the environment's proxies, it would also be without the issuers that SSL_CERT_FILE names.
    verify = httpx2.create_ssl_context()
    return httpx2.AsyncClient(trust_env=not loopback, verify=verify, timeout=_TIMEOUT, limits=limits)


async def _body(
    buffered: list[bytes], rest: AsyncIterator[bytes] | None, is_read: trio.Event
) -> AsyncIterator[bytes]:
    """Releases each chunk as it is sent, since the response may go on for minutes."""
    while buffered:
        yield buffered.pop(0)
    if rest:
        async for chunk in rest:
            yield chunk
    is_read.set()


async def _cancel_on_disconnect(request: Request, is_read: trio.Event, scope: trio.CancelScope) -> None:
    await is_read.wait()
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


def _forwarded_headers(request: Request) -> Headers:
    token = files.token().encode()
    headers = _end_to_end(request.headers.raw)
    return [(name, value) for name, value in headers if not name.startswith(b"x-ctx-") and token not in value]


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    named = [
        word.strip() for name, value in lowered if name == b"connection" for word in value.lower().split(b",")
    ]
    return _without(lowered, *_HOP_BY_HOP, *named)


def _without(headers: Headers, *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name not in names]


def _only_readable_encodings(headers: Headers) -> Headers:
    def narrowed(value: bytes) -> bytes:
        offered = (choice.strip() for choice in value.decode("latin-1").split(","))
        return ", ".join(choice for choice in offered if choice.startswith(READABLE_ENCODINGS)).encode(
            "latin-1"
        )

    return [
        (name, narrowed(value) or b"identity" if name == b"accept-encoding" else value)
        for name, value in headers
    ]


def _cause(error: Exception) -> str:
    # An error about the request quotes it, including the API key.
    return type(error).__name__ + (
        "" if isinstance(error, httpx2.LocalProtocolError) else f" {error}".rstrip()
    )
