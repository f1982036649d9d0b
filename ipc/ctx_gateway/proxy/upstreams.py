"""Where each connected agent's requests go. Only `ctx connect` writes this; no request or project can."""

import ipaddress
import json
import re
from urllib.parse import urlsplit

from attrs import field, frozen

from ctx_gateway import files
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.model.convert import Json, from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.text.encoding import read_saved

FILE = "connections.json"
_FORMAT = 1
_AGENT = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


@frozen
class AgentConnection:
    # The provider's base URL, which replaces `/a/AGENT/v1`.
    upstream: str
    # The port of the address that the agent was given.
    port: int
    # What `disconnect` needs to put the agent's own settings back.
    undo: Json = field(factory=dict)


def read_connections() -> dict[str, AgentConnection]:
    try:
        stored = json.loads(read_saved(files.path(FILE)))
        if stored["formatVersion"] != _FORMAT:
            raise Unavailable(f"{files.path(FILE)} was written by a newer ctx; upgrade this one")
        return {agent: from_json(entry, AgentConnection) for agent, entry in stored["agents"].items()}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unavailable(f"{files.path(FILE)} is not valid ({error}); fix it or delete it") from None


def record_connection(agent: str, connection: AgentConnection | None) -> None:
    """None removes the agent."""
    with files.lock("connections"):
        agents = {
            name: to_json(kept) for name, kept in (read_connections() | {agent: connection}).items() if kept
        }
        files.write(FILE, indented_json({"formatVersion": _FORMAT, "agents": agents}) + b"\n")


def pinned_port() -> int | None:
    return next((connection.port for connection in read_connections().values()), None)


def checked_agent(name: str) -> str:
    if not _AGENT.fullmatch(name.lower()):
        raise InvalidRequest(
            f"an agent's name is up to 64 letters, digits, dots, dashes and underscores, not {name[:80]!r}"
        )
    return name.lower()


def checked_upstream(url: str) -> str:
    """The base address, which ends in /v1 if it had no path. No error repeats it: it may hold a key."""
    try:
        parts = urlsplit(url := url.strip())
        if parts.port == 0 or not parts.hostname or not url.isprintable() or " " in url:
            raise ValueError(url)
    except ValueError:
        raise InvalidRequest(
            "the upstream is not a URL; give one such as https://api.openai.com/v1"
        ) from None
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname)):
        raise InvalidRequest("the upstream must be HTTPS, or HTTP on loopback, since your key is sent to it")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InvalidRequest(
            "the upstream may hold no password, query or fragment; the agent sends its own key"
        )
    if is_loopback(parts.hostname) and re.match(r"/a/[^/]+(/p/[^/]+)?(/v1)?/?$", parts.path):
        raise InvalidRequest("that upstream is the gateway itself; give the provider's address")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/v1'}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
