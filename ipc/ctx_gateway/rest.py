"""REST: a route for each name of each operation, and the few that are about the gateway itself."""

import os
from functools import cache, partial

import trio
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ctx_gateway import files, projects
from ctx_gateway.component import Component, Gateway
from ctx_gateway.exposure import route_of
from ctx_gateway.openapi import REQUEST_ID_HEADER, Health, Projects, document, rest_operations
from ctx_gateway.responses import json_response
from ctx_ipc import control
from ctx_ipc.envelope import parse_json
from ctx_ipc.names import resolved
from ctx_ipc.transport import HANDSHAKE_SECONDS, Transport
from ctx_ipc.wire import MESSAGE_LIMIT
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.version import VERSION
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.text.encoding import decode_saved


def rest(gateway: Gateway) -> Component:
    description = cache(partial(document, files.address(gateway.port)))
    state = Health(True, VERSION, os.getpid(), gateway.port, files.address(gateway.port), gateway.started_at)

    async def openapi(_: Request) -> Response:
        return json_response(description())

    async def health(_: Request) -> Response:
        return json_response(to_json(state))

    async def stop(_: Request) -> Response:
        gateway.stopping.set()
        return json_response({"stopping": True})

    return Component(
        [
            Route("/openapi.json", openapi),
            Route("/gateway/stop", stop, methods=["POST"]),
            Route("/v1/health", health),
            Route("/v1/projects", _list_projects),
            Route("/v1/runtime", _service_status),
            *(
                Route(route_of(operation), partial(_run, operation.name), methods=["POST"])
                for operation in rest_operations()
            ),
        ]
    )


async def read_arguments(request: Request) -> Json:
    """The request's JSON object. An empty body is an empty one."""
    body, size = bytearray(), 0
    try:
        # Read to the end even past the limit, or the client would see a reset in place of the reason.
        async for chunk in request.stream():
            if (size := size + len(chunk)) <= MESSAGE_LIMIT:
                body += chunk
    except ClientDisconnect:
        raise InvalidRequest("the request was cut short") from None
    if size > MESSAGE_LIMIT:
        raise HTTPException(
            413, f"the request is over the limit of {MESSAGE_LIMIT >> 20} MiB; send less at once"
        )
    arguments = await trio.to_thread.run_sync(lambda: parse_json(decode_saved(bytes(body)).strip() or "{}"))
    if not isinstance(arguments, dict):
        raise InvalidRequest("the body must be a JSON object, with the operation's arguments")
    return arguments


async def _run(name: str, request: Request) -> Response:
    operation, arguments = resolved(name, await read_arguments(request))
    result = await projects.call(
        projects.project_named_in(request),
        operation,
        arguments,
        session=projects.header_text(request, projects.SESSION_HEADER),
        request_id=projects.header_text(request, REQUEST_ID_HEADER),
    )
    queued = isinstance(result, dict) and result.get("status") == "queued" and "requestId" in result
    return json_response(result, 202 if queued else 200)


async def _list_projects(_: Request) -> Response:
    return json_response(to_json(Projects(tuple(await trio.to_thread.run_sync(projects.list_projects)))))


async def _service_status(request: Request) -> Response:
    def ask(named: str) -> Json:
        # A pooled connection to a suspended service would wait half a minute before saying so.
        with Transport(projects.find_project(named), "gateway", timeout=HANDSHAKE_SECONDS) as client:
            return control.status(client)

    return json_response(await trio.to_thread.run_sync(ask, projects.project_named_in(request)))
