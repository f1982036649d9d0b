"""Assemble the gateway's components into one ASGI application, behind the guard."""

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from ctx_gateway.component import Component, Gateway
from ctx_gateway.guard import Guard
from ctx_gateway.panel.routes import panel
from ctx_gateway.proxy.relay import proxy
from ctx_gateway.responses import error_response
from ctx_gateway.rest import rest
from ctx_runtime.base.errors import CtxError

COMPONENTS: tuple[Callable[[Gateway], Component], ...] = (rest, panel, proxy)


def build_app(gateway: Gateway) -> ASGIApp:
    components = [make(gateway) for make in COMPONENTS]
    app = Starlette(
        routes=[route for component in components for route in component.routes],
        exception_handlers=dict.fromkeys((CtxError, HTTPException, Exception), error_response),
    )
    return Guard(app, gateway.port, [component.admits for component in components])
