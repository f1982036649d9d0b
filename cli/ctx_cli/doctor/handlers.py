"""The handler of `ctx doctor`: run the checks, repair if asked to, and check again."""

import os
from collections.abc import Iterator
from pathlib import Path

from ctx_cli.declare import Arguments
from ctx_cli.doctor.environment import examine_backups, examine_environment, too_open
from ctx_cli.doctor.store import examine_store
from ctx_cli.findings import FIX, Finding, finding_from
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.doctor import examine_connections, examine_hosts
from ctx_cli.output import load
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.features import FEATURES
from ctx_runtime.model.convert import Json, to_json

# The first seven are those of the TypeScript tool, in its order.
_CHECKS = (
    *("manifest", "context directory", "index", "contexts", "notes", "index rebuild"),
    *("v2 migration readiness", "memory", "snapshot chains", "journal", "settings", "service"),
    *("backup", "permissions", "file system", "proxy"),
)
_FEATURE_CHECKS = [feature.check for feature in FEATURES if feature.check]


def diagnose(client: StoreClient, arguments: Arguments) -> Json:
    findings, repairs = list(_examine(client)), []
    if "fix" in arguments and any(FIX in finding.remedy for finding in findings):
        repairs = _repair(client, findings)
        findings = list(_examine(client))
    checks = _check_names() if client.layout.initialized else ["manifest"]
    if "host" in arguments or "name" in arguments:
        checks.append("hosts")
        findings += examine_hosts(Path(client.place.worktree), Machine.current(), arguments.get("name"))
    for check in _FEATURE_CHECKS:
        if check.name in arguments:
            checks.append(check.name)
            findings += load(check.function)(client)
    failed = {finding.check for finding in findings if finding.level == "problem"}
    return {
        "healthy": not failed,
        "projectRoot": client.layout.root,
        "checks": [f"{check}: {'problem' if check in failed else 'ok'}" for check in checks],
        "findings": to_json(findings),
        "repairs": repairs,
    }


def _examine(client: StoreClient) -> Iterator[Finding]:
    layout = client.layout
    try:
        yield from examine_backups(layout)
        layout.require()
        yield from examine_store(layout)
        yield from examine_environment(client)
        for check in _FEATURE_CHECKS:
            yield from () if check.flag_help else load(check.function)(client)
        yield from examine_connections(Path(client.place.worktree), Machine.current())
    except CtxError as error:
        yield finding_from("manifest", "problem", error, "upgrade ctx")
    except OSError as error:
        yield Finding(
            "permissions", "problem", f"{error.filename}: {error.strerror}", "give your user access to it"
        )


def _repair(client: StoreClient, findings: list[Finding]) -> list[str]:
    repairs = []
    for path in too_open(client.layout):
        os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)
        repairs.append(f"made {path} private")
    if any(FIX in finding.remedy and finding.check != "permissions" for finding in findings):
        repairs += client.call("journal.repair")["repairs"]
    return repairs


def _check_names() -> list[str]:
    """Those that run without a flag, in the order of the report."""
    names = list(_CHECKS)
    for check in _FEATURE_CHECKS:
        if not check.flag_help:
            names.insert(names.index(check.after) + 1 if check.after else len(names), check.name)
    return names
