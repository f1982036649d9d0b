"""The panel's page, and the one route by which it runs operations as the user in person.

A visit is a secret that the page keeps for its origin and sends in a header. A cookie would also go to
every other port of 127.0.0.1. Visits end with the gateway.
"""

import hmac
import secrets
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import trio
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import Route

from ctx_gateway import projects
from ctx_gateway.component import Gateway, Part
from ctx_gateway.exposure import exposed_operations
from ctx_gateway.panel import links
from ctx_gateway.responses import json_response, refusal
from ctx_gateway.rest import read_arguments
from ctx_ipc.pool import ClientPool
from ctx_runtime.base.errors import NotFound
from ctx_runtime.model.convert import Json

VISIT_HEADER = "X-Ctx-Visit"

_VISITS_KEPT = 64
_ENTER, _CALL = f"{links.PAGE}enter", f"{links.PAGE}call/"
_SHARED_WITH_REST = ("/v1/projects", "/v1/runtime")
_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`: Windows may call a script text/plain, and a browser then refuses the module.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    # With Trusted Types and no policy, the browser refuses to parse any string as HTML.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_clients = ClientPool("panel")


def panel(_: Gateway) -> Part:
    visits = deque[bytes](maxlen=_VISITS_KEPT)
    offered = {operation.name for operation in exposed_operations()}
    assets = {
        links.PAGE + file.relative_to(_STATIC).as_posix().removesuffix("index.html"): file
        for file in _STATIC.rglob("*")
        if file.suffix in _TYPES
    }

    def is_visitor(request: HTTPConnection) -> bool:
        given = request.headers.get(VISIT_HEADER, "").encode()
        return any(hmac.compare_digest(given, visit) for visit in visits)

    def admits(request: HTTPConnection) -> bool:
        path = request.scope["path"]
        if path in assets or path == _ENTER:
            return True
        return (path.startswith(_CALL) or path in _SHARED_WITH_REST) and is_visitor(request)

    async def enter(request: Request) -> Response:
        project = await trio.to_thread.run_sync(links.redeem, request.headers.get(VISIT_HEADER, ""))
        if project is None:
            return refusal(401, "unauthorized", "this link is used up or too old; run `ctx open` again")
        visit = secrets.token_urlsafe(32)
        visits.append(visit.encode())
        return json_response({"visit": visit, "project": project})

    async def call(request: Request) -> Response:
        arguments, operation = await read_arguments(request), request.path_params["operation"]
        if not is_visitor(request):
            return refusal(401, "unauthorized", "this route is the panel's; run `ctx open`, or use /v1/")
        if operation not in offered:
            raise NotFound(f"the panel has no operation {operation[:80]!r}")
        run = partial(_in_person, projects.project_named_in(request), operation, arguments)
        return json_response(await trio.to_thread.run_sync(run, abandon_on_cancel=True))

    return Part(
        [
            Route(_ENTER, enter, methods=["POST"]),
            Route(_CALL + "{operation}", call, methods=["POST"]),
            *(Route(path, partial(_asset, file)) for path, file in assets.items()),
        ],
        admits,
    )


async def _asset(file: Path, _: Request) -> Response:
    return Response(await trio.Path(file).read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])


def _in_person(project: str, operation: str, arguments: Json) -> Any:
    with _clients.borrow(projects.find_project(project)) as client:
        # Not the conversation of whoever started the gateway.
        client.origin["session"] = None
        return client.call(operation, arguments)
