"""The handler of `ctx sessions import`."""

from pathlib import Path

import asyncclick as click

from ctx_cli.declare import Arguments
from ctx_cli.hosts.hooks.adapters import adapter_for
from ctx_cli.hosts.transcript_import import READERS, folder_of, import_files, transcripts_of
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import to_json
from ctx_runtime.workspace.layout import linked_worktrees


def import_transcripts(client: StoreClient, arguments: Arguments) -> object:
    client.layout.require()
    adapter = adapter_for(arguments.get("host", ""))
    host = adapter.name if adapter else None
    if "host" in arguments and host not in READERS:
        raise InvalidRequest(
            f"cannot import from {arguments['host']!r}; --host is one of {', '.join(READERS)}"
        )
    if "file" in arguments:
        paths = [Path(arguments["file"])]
    elif host:
        paths = transcripts_of(host, {client.layout.root, *linked_worktrees(client.layout.root)})
    else:
        raise click.UsageError("Name a FILE, or a host with --host.")
    report = to_json(import_files(client, paths, host, dry_run="dryRun" in arguments))
    if host and not paths:
        return report | {"notice": f"{folder_of(host)} holds no transcript of this project"}
    return report
