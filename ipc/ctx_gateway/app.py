"""The gateway's parts, behind one guard."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from ctx_gateway.component import Gateway, Part
from ctx_gateway.guard import Guard
from ctx_gateway.panel.routes import panel
from ctx_gateway.proxy.relay import proxy
from ctx_gateway.responses import error_response
from ctx_gateway.rest import rest
from ctx_runtime.base.errors import CtxError

PARTS: tuple[Callable[[Gateway], Part], ...] = (rest, panel, proxy)


def build_app(gateway: Gateway) -> ASGIApp:
    parts = [make(gateway) for make in PARTS]
    app = Starlette(
        routes=[route for part in parts for route in part.routes],
        exception_handlers=dict.fromkeys((CtxError, HTTPException, Exception), error_response),
    )
    return Guard(app, gateway.port, [part.admits for part in parts])
