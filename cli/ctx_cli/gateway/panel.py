"""The handler of `ctx open`."""

import os
import sys
import webbrowser

from ctx_cli.declare import Arguments
from ctx_gateway import control, projects
from ctx_gateway.panel import links
from ctx_ipc.client import StoreClient
from ctx_ipc.control import require_migrated
from ctx_runtime.base.system import spawn_detached
from ctx_runtime.model.convert import Json
from ctx_runtime.model.identity import path_id

# What `webbrowser` falls back on where there is no desktop. None of them runs scripts.
_TEXT_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")


def open_panel(client: StoreClient, arguments: Arguments) -> Json:
    project = _project(client)
    url = links.make_link(control.start(arguments.get("port"))["url"], project)
    opened = "noBrowser" not in arguments and _show(url)
    return {"url": url, "opened": opened, "expiresInSeconds": links.LINK_SECONDS}


def _project(client: StoreClient) -> str:
    """Empty outside any project. A linked worktree goes by its path, since it has a task of its own."""
    layout, worktree = client.layout, client.origin["worktree"]
    if not layout.initialized:
        return ""
    require_migrated(layout)
    projects.find_project(layout.root)
    return path_id(layout.root) if worktree == layout.root else str(worktree)


def _show(url: str) -> bool:
    """In a process of its own, since a browser may hold on to ours, and write into its output."""
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return False
    if browser.name in _TEXT_BROWSERS:
        return False
    spawn_detached([sys.executable, "-P", "-m", "webbrowser", "-t", url], dict(os.environ))
    return True
