"""ASGI middleware that authenticates every request to the gateway.

Any local program, of any user, can reach a loopback port, and so can any web page. The token keeps out other
programs, the Host check defeats DNS rebinding, and the Origin check stops cross-site requests. A component
may admit a request without the token, but never one that fails the other two checks.
"""

import hmac
from collections.abc import Callable, Sequence

import trio
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ctx_gateway import files
from ctx_gateway.responses import error_response, failure_response
from ctx_runtime.base.errors import CtxError

_DRAIN_SECONDS = 2


class Guard:
    def __init__(self, app: ASGIApp, port: int, admits: Sequence[Callable[[HTTPConnection], bool]]) -> None:
        self._app, self._admits, self._address = app, admits, files.address(port)
        self._hosts = {f"{name}:{port}" for name in (files.HOST, "localhost")}
        self._origins = {f"http://{host}" for host in self._hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        rejection = None if scope["type"] == "lifespan" else await self._rejection(HTTPConnection(scope))
        if rejection is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            # A client that is still sending would see a reset in place of the reason.
            with trio.move_on_after(_DRAIN_SECONDS):
                while (await receive()).get("more_body"):
                    pass
            await rejection(scope, receive, send)

    async def _rejection(self, request: HTTPConnection) -> Response | None:
        headers = request.headers
        if headers.get("host", "").lower() not in self._hosts:
            return failure_response(403, "forbidden", f"the Host is not this gateway; use {self._address}")
        if not self._origins.issuperset(headers.getlist("origin")):
            return failure_response(403, "forbidden", "a page from another origin may not use the gateway")
        try:
            if has_token(request) or any(admits(request) for admits in self._admits):
                return None
        except CtxError as error:
            return await error_response(request, error)
        problem = "wrong" if files.TOKEN_HEADER in headers else "missing"
        return failure_response(
            401, "unauthorized", f"{files.TOKEN_HEADER} is {problem}; `ctx gateway token` prints it"
        )


def has_token(request: HTTPConnection) -> bool:
    given = request.headers.get(files.TOKEN_HEADER, "")
    return hmac.compare_digest(given.encode(), files.token().encode())
