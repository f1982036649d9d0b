"""The handlers of `ctx llm` and `ctx extract`."""

import os
import re
from contextlib import suppress

from ctx_actors.extraction.extractor import EXTRACT
from ctx_cli.consent import require_person
from ctx_cli.declare import Arguments
from ctx_cli.extraction.agent_call import AGENT_COMMANDS
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.registry import HOSTS
from ctx_ipc import control, wire
from ctx_ipc.client import StoreClient
from ctx_ipc.connection import Unreachable
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.base import clock
from ctx_runtime.base.endpoint import checked_endpoint
from ctx_runtime.base.errors import CtxError, InvalidRequest, Unavailable
from ctx_runtime.base.settings import AUTO_APPROVE, CAPTURE, EXTRACTION_MODE, MODEL_SUMMARIES
from ctx_runtime.base.system import remove_file
from ctx_runtime.extraction.choice import (
    AgentCli,
    Llm,
    ModelChoice,
    choice_path,
    choose,
    chosen,
    daily_cap,
    require_chosen,
)
from ctx_runtime.extraction.quota import clear_failures, read_quota
from ctx_runtime.model.convert import Json
from ctx_runtime.store.config import SettingsFiles
from ctx_runtime.store.home import known_projects
from ctx_runtime.workspace.layout import Place

# It becomes an argument of the agent's command.
_MODEL_NAME = re.compile(r"\w[\w.:/@\[\]-]*")


def set_llm(client: StoreClient, arguments: Arguments) -> Json:
    require_person(client, "choose a model that reads conversations")
    url, model, reference = arguments.get("url", ""), arguments.get("model", ""), arguments.get("reference")
    if url in AGENT_COMMANDS:
        if reference:
            raise InvalidRequest(f"{url} logs in as it always does; leave --credential-ref out")
        return set_agent(client, url, model.strip() or None)
    if url.isalpha():
        raise InvalidRequest(f"URL takes an http or https address, or one of {', '.join(AGENT_COMMANDS)}")
    route = "/chat/completions"
    endpoint = checked_endpoint(url.strip(), route, reference, url_name="URL", key_name="--credential-ref")
    if endpoint.key and not endpoint.is_local and not endpoint.url.startswith("https:"):
        raise InvalidRequest("a key is sent only over HTTPS, or to this machine; give an https address")
    if not (model := model.strip()) or not model.isprintable():
        raise InvalidRequest("MODEL is the name by which the endpoint knows the model")
    since = clock.now()
    with suppress(Unavailable):
        # Turns that are waiting for this endpoint stay due when only its key or model changes.
        if isinstance(before := chosen(), Llm) and before.endpoint.url == endpoint.url:
            since = before.since
    llm = Llm(model=model, endpoint=endpoint, since=since)
    return _switch_to(client, llm, needs_variables=bool(endpoint.key) or not endpoint.is_local)


def set_agent(client: StoreClient, host: str, model: str | None = None) -> Json:
    machine, command = Machine.current(), AGENT_COMMANDS[host]
    if (program := machine.which(command.program)) is None:
        raise InvalidRequest(
            f"{command.program} is not on PATH; install {HOSTS[host].title} and log in first"
        )
    if model and not _MODEL_NAME.fullmatch(model):
        raise InvalidRequest(f"MODEL is the name by which {HOSTS[host].title} knows the model")
    since = clock.now()
    with suppress(Unavailable):
        if isinstance(before := chosen(), AgentCli) and before.host == host:
            since = before.since
    variables = tuple(command.variables(machine))
    agent = AgentCli(
        host=host, program=os.path.abspath(program), model=model, variables=variables, since=since
    )
    return _switch_to(client, agent, needs_variables=True)


def _switch_to(client: StoreClient, llm: ModelChoice, *, needs_variables: bool) -> Json:
    try:
        choose(llm)
    except OSError as error:
        raise Unavailable(f"cannot write {choice_path()}: {error.strerror}") from None
    clear_failures()
    if needs_variables:
        for root in {client.layout.root, *known_projects()}:
            with suppress(CtxError), StoreClient(Place(root, root, root), "cli") as project:
                control.renew(project)
    control.reload(client)
    return status(client)


def status(client: StoreClient, *_: object) -> Json:
    llm, settings, now = chosen(), SettingsFiles(client.layout).load(), clock.now()
    quota, problem = read_quota(), None
    endpoint = llm.endpoint if isinstance(llm, Llm) else None
    agent = llm if isinstance(llm, AgentCli) else None
    if llm:
        problem = quota.obstacle(now, daily_cap(settings)) or quota.problem
        try:
            if endpoint:
                endpoint.headers()
        except Unavailable as error:
            problem = str(error)
        with suppress(Unreachable):
            problem = problem or client.ask_service(wire.STATUS).get("extractionProblem")
    return {
        "enabled": llm is not None,
        "url": endpoint and endpoint.url,
        "model": llm and llm.model,
        "credentialRef": endpoint and endpoint.key,
        "since": llm and llm.since,
        "capture": settings[CAPTURE],
        "mode": settings[EXTRACTION_MODE],
        "autoApprove": settings[AUTO_APPROVE] and not agent,
        "summaries": settings[MODEL_SUMMARIES],
        "callsToday": quota.calls_on(now),
        "dailyCalls": daily_cap(settings),
        "problem": problem,
    } | ({"host": agent.host, "tokensToday": quota.tokens_on(now)} if agent else {})


def remove(client: StoreClient, *_: object) -> Json:
    remove_file(choice_path())
    control.reload(client)
    return status(client)


def extract(client: StoreClient, arguments: Arguments) -> Json:
    client.layout.require()
    llm = require_chosen()
    session = client.call("session.show", {"id": arguments.get("session", "current"), "limit": 0})["session"][
        "id"
    ]
    if not control.status(client)["running"]:
        if reason := why_not_wake(client.layout):
            raise Unavailable(f"extraction runs in the service, and {reason}; see `ctx runtime start`")
        if isinstance(llm, Llm):
            llm.endpoint.headers()
        control.start(client, stay=False)
    try:
        report: Json = client.send(wire.request(EXTRACT, {"session": session}, client.origin), None)
    except Unreachable as failure:
        raise Unavailable(f"the service went away ({failure}); run this again for what is left") from None
    return report
