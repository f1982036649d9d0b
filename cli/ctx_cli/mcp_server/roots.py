"""Which project a call is about, when it names none.

A host may start the server in any folder, such as the user's home. If it offers roots, the folders that it
has open, those decide, and the server's own folder counts only if it lies inside one of them.
"""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import trio
from mcp import MCPError, types
from mcp.server.session import ServerSession

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.workspace.layout import Place, locate

_ANSWER_SECONDS = 3


class HostRoots:
    """Asks the host at the first call, and again after `forget`."""

    def __init__(self) -> None:
        self._folders: list[str] | None = None

    def forget(self) -> None:
        self._folders = None

    async def place(self, session: ServerSession, path: object) -> Place:
        """`path` is the call's own argument. A relative one starts from the default project's folder."""
        if not isinstance(path, str | None):
            raise InvalidRequest("path must be text")
        if path and os.path.isabs(path := os.path.expanduser(path)):  # noqa: ASYNC240
            return locate(path)
        if self._folders is None:
            self._folders = await _ask(session)
        place = _chosen(self._folders)
        return locate(os.path.join(place.cwd, path)) if path else place


async def _ask(session: ServerSession) -> list[str]:
    """A host that fails to answer is treated as one with no roots."""
    capabilities = session.client_capabilities
    if capabilities and capabilities.roots is not None and session.can_send_request:
        with trio.move_on_after(_ANSWER_SECONDS), suppress(MCPError, ValueError):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            return [url2pathname(urlsplit(str(root.uri)).path) for root in answer.roots]
    return []


def _chosen(folders: list[str]) -> Place:
    roots = [locate(folder) for folder in folders if os.path.isdir(folder)]
    if not roots:
        return locate()
    with suppress(InvalidRequest):
        own = locate()
        if own.layout.initialized and any(Path(own.cwd).is_relative_to(root.cwd) for root in roots):
            return own
    return next((root for root in roots if root.layout.initialized), roots[0])
