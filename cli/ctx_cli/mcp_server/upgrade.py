"""Keep a running server useful after ctx has been upgraded under it.

A server lives as long as its conversation, and imports most of the runtime only when it finds no service.
After an upgrade those imports would mix two releases in one process. So from then on it runs no operation
itself, and hands each call to a new server. That relies only on the command line and the tools, which every
release keeps.
"""

import json
import subprocess
import sys
from typing import Any

from ctx_runtime.base import version
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import stamp_if_reachable

_LOADED = stamp_if_reachable(version.__file__)
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "ctx", "version": version.VERSION},
}


def has_happened() -> bool:
    return stamp_if_reachable(version.__file__) != _LOADED


def call_new_server(lean: bool, name: str, arguments: dict[str, Any]) -> Any:
    """Start the installed release for one call, and return the call's result as JSON."""
    command = [sys.executable, "-P", "-m", "ctx_cli", "agent", "serve", *["--lean"] * lean]
    messages = (
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": name, "arguments": arguments}},
    )
    reply: dict[str, Any] = {}
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdin and server.stdout
            for message in messages:
                server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                server.stdin.flush()
                while "id" in message and reply.get("id") != message["id"]:
                    reply = json.loads(server.stdout.readline())
        return reply["result"]
    except (OSError, ValueError, KeyError):
        raise Unavailable("ctx was upgraded or removed; ask the user to restart this agent") from None
