import os
import subprocess
import sys

from ctx_cli.confirmation import confirm
from ctx_cli.declare import AGENTS, Arguments, Command
from ctx_cli.flags import items, switch
from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.plan import InstallPlan, apply_plans, combined, plan, worktrees_of
from ctx_cli.hosts.registry import HOSTS, host_named
from ctx_cli.hosts.report import scope_of
from ctx_cli.hosts.survey import survey
from ctx_cli.hosts.views import setup, setup_plan
from ctx_cli.output import write
from ctx_cli.project.handlers import init_project
from ctx_cli.text_layout import styled
from ctx_ipc.client import StoreClient
from ctx_runtime.api.handlers.project import feature_statuses
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.base.settings import FEATURES
from ctx_runtime.model.convert import Json, to_json
from ctx_runtime.store.config import SettingsFiles


def _run(client: StoreClient, arguments: Arguments) -> Json:
    machine = Machine.current()
    plans, skipped = _plan_hosts(client, machine, arguments)
    every = [each for host_plans in plans for each in host_plans]
    result: Json = {
        "projectRoot": client.layout.root,
        "alreadyInitialized": client.layout.initialized,
        "applied": False,
        "backup": None,
        "worktrees": [str(folder) for folder in worktrees_of(client.place)],
        "hosts": [_host_json(host_plans) for host_plans in plans],
        "skipped": skipped,
        "approvals": [approval for first, *_ in plans for approval in first.found.approvals],
    }
    asking = "yes" not in arguments
    due = bool(combined(every)) or not client.layout.initialized
    if not (asking and due) or confirm(f"{setup_plan(result)}\n\nApply this?"):
        init_project(client.place)
        backup = apply_plans(every, machine)
        result |= {"applied": True, "backup": backup and str(backup)}
        # A piped yes that was meant for the plan must not answer an offer instead.
        if asking and (due or os.isatty(0)):
            _offer_features(client)
    result["features"] = to_json(feature_statuses(SettingsFiles(client.layout).load()))
    if not result["applied"]:
        result["hint"] = "nothing was written; `ctx setup --yes` applies this plan"
    return result


def _plan_hosts(
    client: StoreClient, machine: Machine, arguments: Arguments
) -> tuple[list[list[InstallPlan]], list[Json]]:
    """A host that was merely found must not keep the others from being set up. One asked for by name does."""
    named = [host_named(name) for name in arguments.get("hosts", ())]
    sites = [Site(machine, folder, "user" in arguments) for folder in worktrees_of(client.place)]
    if not sites:
        raise InvalidRequest(f"{client.layout.root} is a bare repository; run this in one of its worktrees")
    plans, skipped = [], []
    for host in HOSTS.values():
        if host in named if named else host.is_present(machine):
            try:
                plans.append([plan(survey(host, site), "install") for site in sites])
            except InvalidRequest as error:
                if named:
                    raise
                skipped.append({"host": host.name, "reason": str(error)})
    return plans, skipped


def _host_json(plans: list[InstallPlan]) -> Json:
    found = plans[0].found
    return {
        "host": found.host.name,
        "title": found.host.title,
        "scope": scope_of(found),
        "targetFiles": [str(change.path) for change in combined(plans)],
    }


def _offer_features(client: StoreClient) -> None:
    settings = SettingsFiles(client.layout).load()
    for feature in (feature for feature in FEATURES if not settings[feature.switch]):
        if confirm(f"{feature.name} ({feature.offer}). Switch it on?"):
            # Its own command knows what switching on takes, and says on stderr if that failed.
            enable = [sys.executable, "-P", "-m", "ctx_cli", *feature.command, "--path", client.place.cwd]
            subprocess.run(enable, stdout=subprocess.DEVNULL, check=False)


class _Setup(Command):
    def present(self, result: Json, output_format: str) -> None:
        """Someone who runs this at a terminal should end on what is left to do, not on JSON."""
        super().present(result, output_format)
        if output_format == "json" and sys.stdout.isatty() and sys.stderr.isatty():
            write(styled(f"\n{setup(result)}", sys.stderr), sys.stderr)


command = _Setup(
    "setup",
    _run,
    help="Make the store and connect every agent host on this machine. Shows its plan and asks first.",
    example="ctx setup\nctx setup --yes --host claude",
    section=AGENTS,
    params=[
        switch("--yes -y", "yes", "Apply the plan without asking. Optional features stay off."),
        items("--host", "hosts", "These hosts, in place of those that are found."),
        switch("--user", "user", "In your own settings, for all projects."),
    ],
    view="hosts.views.setup",
)
