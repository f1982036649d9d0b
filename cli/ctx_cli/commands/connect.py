from pathlib import Path

from ctx_cli.confirmation import confirm
from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import argument, number, switch
from ctx_cli.hosts.connection import WIRINGS, agent_named, outcome, plan_connect, proxy_address
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.doctor import served_twice
from ctx_gateway import control, files, login
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError, InvalidRequest
from ctx_runtime.model.convert import Json


def _run(client: StoreClient, arguments: Arguments) -> Json:
    agent, machine = agent_named(arguments["agent"]), Machine.current()
    if (port := control.chosen_port(arguments.get("port"))) == 0:
        raise InvalidRequest("an agent needs a port that stays the same; give --port another than 0")
    plan = plan_connect(agent, arguments.get("upstream"), port, machine)
    result = outcome(plan, machine, apply="apply" in arguments)
    failures = _offer_login_service(agent, port) if result["applied"] else []
    restart = f"Restart {agent}, so that it reads its settings again."
    by_hand = f"Give {agent} that address, and the header {files.TOKEN_HEADER} from `ctx gateway token`."
    steps = [restart if agent in WIRINGS else by_hand]
    if files.leased_port() != port:
        steps.append(f"Start the gateway, without which {agent} cannot work: ctx gateway start")
    if not login.is_installed():
        steps.append("Have the gateway run at every login: ctx gateway install")
    doubled = served_twice(agent, Path(client.place.worktree), machine)
    return result | {
        "address": proxy_address(agent, port),
        "upstream": plan.connection and plan.connection.upstream,
        "warnings": [*failures, *(f"{finding.message}; {finding.remedy}" for finding in doubled)],
        "next": steps,
    }


def _offer_login_service(agent: str, port: int) -> list[str]:
    """Gives the cause if it was wanted and failed. The agent is connected either way."""
    question = f"{agent} cannot work while the gateway is down. Run it now and at every login?"
    if login.login_service(port) and not login.is_installed() and confirm(question):
        try:
            login.install(port)
        except (CtxError, OSError) as error:
            return [str(error)]
    return []


command = Command(
    "connect",
    _run,
    help=f"""Give Memory to an agent that has no hooks. Its model requests then go through the gateway.

    For {", ".join(WIRINGS)} it edits their settings, and finds UPSTREAM_URL there. For any other name it
    records the upstream, and prints the address to use. Without --apply, the change is only shown.""",
    example="ctx connect claude --format text\nctx connect aider https://api.openai.com/v1 --apply",
    section=AGENTS,
    params=[
        argument("agent", "AGENT"),
        argument("upstream", "UPSTREAM_URL", required=False),
        switch("--apply", "apply", "Make the change, after a backup."),
        number("--port", "port", "The gateway's port, if it is not running yet."),
    ],
    view="hosts.views.connection",
)
