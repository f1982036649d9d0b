from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import argument, switch
from ctx_cli.hosts.connection import agent_named, outcome, plan_disconnect
from ctx_cli.hosts.core.machine import Machine
from ctx_gateway.proxy.upstreams import read_connections
from ctx_ipc.client import StoreClient
from ctx_runtime.model.convert import Json


def _run(_: StoreClient, arguments: Arguments) -> Json:
    agent = agent_named(arguments["agent"])
    was_connected = agent in read_connections()
    result = outcome(plan_disconnect(agent), Machine.current(), apply="apply" in arguments)
    return result | {"wasConnected": was_connected}


command = Command(
    "disconnect",
    _run,
    help="Undo `ctx connect`, so that the agent goes to its provider. Without --apply, it is only shown.",
    example="ctx disconnect claude --apply",
    section=AGENTS,
    params=[argument("agent", "AGENT"), switch("--apply", "apply", "Make the change, after a backup.")],
    view="hosts.views.disconnection",
)
