from pathlib import Path

from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import argument, switch
from ctx_cli.hosts.all_hosts import integrate_all
from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.plan import apply_plans, combined, plan, worktrees_of
from ctx_cli.hosts.registry import HOSTS, host_named
from ctx_cli.hosts.report import outcome_json, survey_json
from ctx_cli.hosts.survey import survey
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import Json

_ACTIONS = ("inspect", "install", "refresh", "uninstall")


def _run(client: StoreClient, arguments: Arguments) -> Json:
    action = arguments.get("action", "inspect").lower()
    if arguments["host"].lower() == "all":
        if action not in ("refresh", "uninstall"):
            raise InvalidRequest("`all` goes with refresh or uninstall; `ctx setup` installs in every host")
        return integrate_all(client.place, action, user_only="user" in arguments, apply="apply" in arguments)
    host = host_named(arguments["host"])
    if action not in _ACTIONS:
        raise InvalidRequest(f"there is no action {action!r}; choose one of {', '.join(_ACTIONS)}")
    machine, user, apply = Machine.current(), "user" in arguments, "apply" in arguments
    here = Site(machine, Path(client.place.worktree), user)
    if action == "inspect":
        if apply:
            raise InvalidRequest("inspect changes nothing; --apply goes with install, refresh or uninstall")
        return survey_json(survey(host, here), client.layout)
    folders = worktrees_of(client.place) if "worktrees" in arguments else [here.project]
    plans = [plan(survey(host, Site(machine, folder, user)), action) for folder in folders]
    changes = combined(plans)
    backup = apply_plans(plans, machine) if apply else None
    state = survey_json(survey(host, here), client.layout)
    return state | {"action": action} | outcome_json(changes, applied=apply, backup=backup)


command = Command(
    "integrate",
    _run,
    help=f"""Install or remove the hooks, MCP server and Skill in a host.

    HOST is one of {", ".join(HOSTS)}. ACTION is inspect (the default), install, refresh or uninstall.
    With the HOST all, refresh and uninstall cover every host, in the project and in your own settings.
    Without --apply, the change is shown and nothing is written.""",
    example="ctx integrate claude install --format text\nctx integrate claude install --apply\n"
    "ctx integrate all uninstall --apply",
    section=AGENTS,
    params=[
        argument("host", "HOST"),
        argument("action", "ACTION", required=False),
        switch("--apply", "apply", "Make the change, after a backup."),
        switch("--user", "user", "In your own settings, for all projects."),
        switch("--worktrees", "worktrees", "In every worktree of the repository."),
    ],
    view="hosts.views.integration",
)
