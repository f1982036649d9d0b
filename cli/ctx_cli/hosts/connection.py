"""Plan and apply `ctx connect` and `ctx disconnect`, which put the proxy between an agent and its model.

The gateway's list of connections gets the agent's upstream. For a host that has a `proxy.py`, its settings
are edited too, and the connection stores how to undo that. Connecting again first undoes the earlier
edits, so that the proxy is never mistaken for the upstream.
"""

import re
from pathlib import Path

from attrs import evolve, frozen

from ctx_cli.hosts.connection_undo import ConnectionUndo, apply_edits, undo_edits
from ctx_cli.hosts.core.changes import FileEdit, apply_all, back_up, read_file
from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.proxy import ProxyWiring
from ctx_cli.hosts.folders import load_from_hosts
from ctx_cli.hosts.registry import host_named
from ctx_cli.hosts.report import outcome_json
from ctx_gateway import files
from ctx_gateway.proxy.upstreams import (
    AgentConnection,
    checked_agent,
    checked_upstream,
    read_connections,
    record_connection,
)
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json, from_json, to_json

WIRINGS: dict[str, ProxyWiring] = load_from_hosts("proxy", "WIRING")

# A setting that holds header lines may hold the user's own keys beside our token.
_HEADERS_IN_A_DIFF = re.compile(rf"((?:(?i:headers)|{files.TOKEN_HEADER})[\"']? *[:=] *)\"(?:[^\"\\]|\\.)*\"")


@frozen
class ConnectionPlan:
    agent: str
    # None to disconnect.
    connection: AgentConnection | None
    changes: tuple[FileEdit, ...] = ()
    # The permissions to give the changed file.
    mode: int | None = None


def agent_named(name: str) -> str:
    """The usual name of a host that can be configured. Any other valid name is taken as it is."""
    try:
        return host if (host := host_named(name).name) in WIRINGS else checked_agent(name)
    except InvalidRequest:
        return checked_agent(name)


def proxy_address(agent: str, port: int) -> str:
    return f"{files.address(port)}/a/{agent}/v1"


def plan_connect(agent: str, upstream: str | None, port: int, machine: Machine) -> ConnectionPlan:
    earlier = read_connections().get(agent)
    upstream = upstream or (earlier.upstream if earlier else None)
    if agent not in WIRINGS:
        return ConnectionPlan(agent, AgentConnection(_required(agent, upstream), port))
    wiring, undone = WIRINGS[agent], _undo_of(earlier)
    path = Path(undone.file) if undone else wiring.file(machine)
    settings = ConfigDocument(path, wiring.syntax, saved := read_file(path))
    as_found = settings.data
    if undone:
        undo_edits(settings, undone)
    edits = wiring.edits(settings, machine, proxy_address(agent, port))
    upstream = _required(agent, upstream or edits.upstream)
    undo = apply_edits(settings, edits)
    if undone:
        undo = evolve(undo, mode=undone.mode, existing_folder=undone.existing_folder)
    changes = () if settings.data == as_found else (FileEdit(path, saved, settings.encoded(), private=True),)
    # The file now holds the token, which other users must not read.
    return ConnectionPlan(agent, AgentConnection(upstream, port, to_json(undo)), changes, 0o600)


def plan_disconnect(agent: str) -> ConnectionPlan:
    """A value that the user has changed since is left as it is."""
    undo = _undo_of(read_connections().get(agent))
    if undo is None or (saved := read_file(path := Path(undo.file))) is None:
        return ConnectionPlan(agent, None)
    undo_edits(settings := ConfigDocument(path, WIRINGS[agent].syntax, saved), undo)
    holds_nothing = undo.mode is None and not settings.text.strip("{} \t\r\n")
    change = FileEdit(
        path, saved, None if holds_nothing else settings.encoded(), keep=Path(undo.existing_folder)
    )
    return ConnectionPlan(agent, None, (change,) if change.after != saved else (), undo.mode)


def outcome(plan: ConnectionPlan, machine: Machine, *, apply: bool) -> Json:
    backup = _apply(plan, machine) if apply else None
    described = outcome_json(plan.changes, applied=apply, backup=backup)
    for change in described["changes"]:
        change["diff"] = _HEADERS_IN_A_DIFF.sub(r'\1"***"', change["diff"]).replace(files.token(), "***")
    return {"agent": plan.agent} | described


def _apply(plan: ConnectionPlan, machine: Machine) -> Path | None:
    earlier = read_connections().get(plan.agent)
    backup = back_up(plan.changes, machine.user_store / "backups" / "connections")
    record_connection(plan.agent, plan.connection)
    try:
        apply_all(plan.changes)
    except BaseException:
        record_connection(plan.agent, earlier)
        raise
    for change in plan.changes:
        if plan.mode is not None and change.after is not None:
            change.path.chmod(plan.mode)
    return backup


def _undo_of(connection: AgentConnection | None) -> ConnectionUndo | None:
    return from_json(connection.undo, ConnectionUndo) if connection and connection.undo else None


def _required(agent: str, upstream: str | None) -> str:
    if not upstream:
        raise InvalidRequest(
            f"say where its requests go, as in `ctx connect {agent} https://api.openai.com/v1`"
        )
    return checked_upstream(upstream)
