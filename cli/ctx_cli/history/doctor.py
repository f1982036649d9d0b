"""The check of `ctx doctor` that names the transcripts from which the background import got nothing."""

import os
from collections.abc import Iterator

from ctx_cli.findings import Finding
from ctx_ipc.client import StoreClient
from ctx_runtime.sessions.import_state import ImportState

_MOST_NAMED = 10


def examine_history(client: StoreClient) -> Iterator[Finding]:
    files = ImportState(client.layout).files()
    unread = [
        f"{path}: {file.unread}" for path, file in files.items() if file.unread and os.path.exists(path)
    ]
    for message in unread[:_MOST_NAMED]:
        yield Finding("history", "warning", f"cannot import {message}", "it is read again when it changes")
    if more := unread[_MOST_NAMED:]:
        remedy = "`ctx sessions import --host HOST --dry-run` names them"
        yield Finding("history", "warning", f"cannot import {len(more):,} more transcripts", remedy)
