"""What `ctx doctor` says about connected agents."""

from collections.abc import Iterator
from pathlib import Path

from ctx_cli.doctor.findings import Finding
from ctx_cli.hosts.layout import Site
from ctx_cli.hosts.machine import Machine
from ctx_cli.hosts.survey import survey
from ctx_cli.hosts.table import host_named
from ctx_gateway import files
from ctx_gateway.proxy.upstreams import read_connections
from ctx_runtime.errors import CtxError, InvalidRequest


def examine_connections(project: Path, machine: Machine) -> Iterator[Finding]:
    try:
        connections = read_connections()
    except CtxError as error:
        message, _, remedy = str(error).rpartition("; ")
        yield Finding("proxy", "warning", message, remedy)
        return
    for agent, connection in connections.items():
        yield from served_twice(agent, project, machine)
        if (port := files.leased_port()) != connection.port:
            message = f"{agent} cannot reach its model: no gateway is running on port {connection.port}"
            remedy = (
                f"run `ctx connect {agent} --apply`"
                if port
                else "run `ctx gateway install` or `ctx gateway start`"
            )
            yield Finding("proxy", "warning", message, remedy)


def served_twice(agent: str, project: Path, machine: Machine) -> Iterator[Finding]:
    """For a connected agent: whether it has our hooks too."""
    try:
        host = host_named(agent)
        surveys = [survey(host, Site(machine, project, user)) for user in (False, True)]
    except InvalidRequest:
        # It is no host of ours, or `ctx doctor --host` names the file that cannot be read.
        return
    if found := next((found for found in surveys if found.fires("user-prompt")), None):
        scope = " --user" * (found.site.user and not host.user_only)
        yield Finding(
            "proxy",
            "warning",
            f"both the proxy and hooks serve {host.title}, so it is given the same Memory twice",
            f"run `ctx disconnect {agent} --apply`, or `ctx integrate {host.name} uninstall{scope} --apply`",
        )
