"""What each component of the gateway is built from, and what it provides."""

from collections.abc import Callable, Sequence

import trio
from attrs import field, frozen
from starlette.requests import HTTPConnection
from starlette.routing import BaseRoute

from ctx_runtime.base import clock


@frozen
class Gateway:
    """The running server."""

    port: int
    # For tasks that outlive a request. An error in one ends the gateway.
    nursery: trio.Nursery
    # A response that never ends by itself should end when this is set.
    stopping: trio.Event = field(factory=trio.Event)
    started_at: str = field(factory=clock.now)


@frozen
class Component:
    """The routes of REST, the panel or the proxy."""

    routes: Sequence[BaseRoute]
    # Lets a request without the user's token through, to any route. Host and Origin have been checked.
    admits: Callable[[HTTPConnection], bool] = lambda _: False
