"""Refresh or uninstall ctx in every host at once, for `ctx integrate all` and `ctx purge`."""

from collections.abc import Sequence
from pathlib import Path

from ctx_cli.hosts.connection import outcome, plan_disconnect
from ctx_cli.hosts.core.changes import apply_all, back_up
from ctx_cli.hosts.core.installation import Site
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.core.marker import PartState
from ctx_cli.hosts.plan import Action, InstallPlan, plan, worktrees_of
from ctx_cli.hosts.registry import HOSTS
from ctx_cli.hosts.report import outcome_json
from ctx_cli.hosts.survey import survey
from ctx_gateway.proxy.upstreams import read_connections
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.convert import Json
from ctx_runtime.workspace.layout import Place


def integrate_all(place: Place, action: Action, *, user_only: bool, apply: bool) -> Json:
    """In each worktree and in the user's own settings. Uninstalling also disconnects from the proxy."""
    machine = Machine.current()
    sites = [] if user_only else [Site(machine, folder) for folder in worktrees_of(place)]
    sites.append(Site(machine, Path(place.worktree), user=True))
    # First, since connecting edited the same files after the installation did.
    agents = list(read_connections()) if action == "uninstall" else []
    for agent in agents if apply else ():
        outcome(plan_disconnect(agent), machine, apply=True)
    plans, skipped = plan_all(sites, action)
    changes = list({change.path: change for each in plans for change in each.changes}.values())
    backup = back_up(changes, machine.user_store / "backups" / "integrations") if apply else None
    if apply:
        apply_in_turn(plans, action)
    return {
        "projectRoot": place.layout.root,
        "action": action,
        "hosts": list(dict.fromkeys(each.found.host.name for each in plans if each.changes)),
        "disconnected": agents,
        "edited": list(dict.fromkeys(str(p) for each in plans for p in each.found.having(PartState.EDITED))),
        "skipped": skipped,
    } | outcome_json(changes, applied=apply, backup=backup)


def plan_all(sites: Sequence[Site], action: Action) -> tuple[list[InstallPlan], list[str]]:
    """A plan for each host at each site, and the reason for each that has none."""
    plans, skipped = [], []
    for site in sites:
        for host in HOSTS.values():
            try:
                plans.append(plan(survey(host, site), action))
            except CtxError as error:
                skipped.append(str(error))
    return plans, list(dict.fromkeys(skipped))


def apply_in_turn(plans: Sequence[InstallPlan], action: Action) -> None:
    for each in (each for each in plans if each.changes):
        # Planned again, since hosts share files and the one before may have changed this one's.
        fresh = plan(survey(each.found.host, each.found.site), action)
        apply_all([*fresh.changes, *fresh.receipts])
