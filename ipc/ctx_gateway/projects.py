"""Find the project that a request names, and call its service. Everything but `call` may block.

Only projects that the user has initialised on this machine are served, so a request cannot open a store
that merely lies on the disk.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import trio
from attrs import frozen
from starlette.requests import HTTPConnection

from ctx_ipc.client import StoreClient
from ctx_ipc.pool import ClientPool
from ctx_runtime.base.errors import InvalidRequest, NotInitialized
from ctx_runtime.model.identity import path_id
from ctx_runtime.store.home import known_projects, user_place
from ctx_runtime.workspace.layout import Place, locate

PROJECT_HEADER, SESSION_HEADER = "X-Ctx-Project", "X-Ctx-Session"
# Names the user's own store.
USER = "@user"

_clients = ClientPool("gateway")


@frozen
class KnownProject:
    id: str
    name: str
    root: str


def list_projects() -> list[KnownProject]:
    return [KnownProject(path_id(root), os.path.basename(root), root) for root in known_projects()]


def find_project(named: str) -> Place:
    """By its id, its name, or the absolute path of any folder in it."""
    if named == USER:
        return user_place()
    projects = list_projects()
    # A header cannot hold every path as it is, so the name may be percent-encoded.
    for name in dict.fromkeys((named, unquote(named))):
        roots = [project.root for project in projects if name in (project.id, project.name)]
        if len(roots) > 1:
            raise InvalidRequest(f"{len(roots)} projects are named {name}; give its path: {', '.join(roots)}")
        if roots:
            return Place(roots[0], roots[0], roots[0])
        if os.path.isabs(name) and os.path.exists(name):
            place = locate(name)
            if any(project.root == place.layout.root for project in projects):
                return place
    raise NotInitialized(f"{named[:300]!r} is not one of your projects; run `ctx init` in it first")


def header_text(request: HTTPConnection, name: str) -> str | None:
    """Starlette reads a header as Latin-1, and curl sends it as UTF-8."""
    value = request.headers.get(name, "")
    try:
        return value.encode("latin-1").decode() or None
    except UnicodeError:
        return value


def project_named_in(request: HTTPConnection) -> str:
    if named := request.query_params.get("project") or header_text(request, PROJECT_HEADER):
        return named
    raise InvalidRequest(f"name the project in {PROJECT_HEADER} or ?project=; GET /v1/projects lists them")


@contextmanager
def connected(
    place: Place, session: str | None = None, host: str | None = None, *, channel: str = "gateway"
) -> Iterator[StoreClient]:
    with _clients.borrow(place) as client:
        # By default a client would take the session id from the gateway's own environment.
        client.origin.update(session=session, host=host, channel=channel)
        yield client


async def call(
    project: str,
    operation: str,
    arguments: object = None,
    *,
    session: str | None = None,
    request_id: str | None = None,
    channel: str = "gateway",
) -> Any:
    """Run one operation, and return its JSON. Raises CtxError. A cancelled write may still be applied."""

    def run() -> Any:
        with connected(find_project(project), session, channel=channel) as client:
            return client.call(operation, arguments, request_id=request_id)

    return await trio.to_thread.run_sync(run, abandon_on_cancel=True)
