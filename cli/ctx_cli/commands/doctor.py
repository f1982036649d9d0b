import os
from collections.abc import Iterator
from pathlib import Path

from ctx_cli.declare import Arguments, Command
from ctx_cli.doctor.environment import examine_backups, examine_environment, too_open
from ctx_cli.doctor.store import examine_store
from ctx_cli.findings import FIX, Finding
from ctx_cli.flags import argument, switch
from ctx_cli.hosts.core.machine import Machine
from ctx_cli.hosts.doctor import examine_connections, examine_hosts
from ctx_cli.team.doctor import examine_teams
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import CtxError
from ctx_runtime.model.convert import Json, to_json

# The first seven are the other tool's.
_CHECKS = (
    *(
        "manifest",
        "context directory",
        "index",
        "contexts",
        "notes",
        "index rebuild",
        "v2 migration readiness",
    ),
    *(
        "memory",
        "snapshot chains",
        "journal",
        "settings",
        "service",
        "watch limits",
        "permissions",
        "file system",
        "proxy",
        "team",
    ),
)


def _run(client: StoreClient, arguments: Arguments) -> Json:
    findings, repairs = list(_examine(client)), []
    if "fix" in arguments and any(FIX in finding.remedy for finding in findings):
        repairs = _repair(client, findings)
        findings = list(_examine(client))
    checks = list(_CHECKS if client.layout.initialized else _CHECKS[:1])
    if "host" in arguments or "name" in arguments:
        checks.append("hosts")
        findings += examine_hosts(Path(client.place.worktree), Machine.current(), arguments.get("name"))
    if "llm" in arguments:
        from ctx_cli.extraction.doctor import examine_llm

        checks.append("llm")
        findings += examine_llm(client)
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
        yield from examine_teams(client)
        yield from examine_connections(Path(client.place.worktree), Machine.current())
    except CtxError as error:
        message, _, remedy = str(error).partition("; ")
        yield Finding("manifest", "problem", message, remedy or "upgrade ctx")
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


command = Command(
    "doctor",
    _run,
    help="Check the store and its service, and say how to mend them.\n\n"
    "It changes nothing without --fix, and a fix keeps every damaged byte in .context/aside/.",
    example="ctx doctor --format text",
    params=[
        switch("--fix", "fix", "Make the repairs that are safe."),
        switch("--host", "host", "Check the agent hosts too: all of them, or the one named."),
        switch("--llm", "llm", "Try the language model too, with a sample and none of your text."),
        argument("name", "HOST", required=False),
    ],
    view="doctor.views.diagnosis",
    fails=lambda result: not result["healthy"],
)
