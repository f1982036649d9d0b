"""The handler of `ctx sessions import`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import asyncclick as click

from ctx_cli.declare import Arguments
from ctx_cli.history.handlers import enable_history
from ctx_cli.hosts.hooks.adapters import adapter_for
from ctx_cli.hosts.transcript_import import (
    READERS,
    TranscriptReport,
    TranscriptSource,
    read_turns,
    send_turns,
    transcript_folders,
    transcripts_of,
)
from ctx_cli.progress import progress_bar
from ctx_ipc.client import StoreClient
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.turn import RawTurn

_FILES_NAMED = 10


def import_transcripts(client: StoreClient, arguments: Arguments) -> object:
    client.layout.require()
    if "background" in arguments:
        if arguments.keys() & {"file", "host", "dryRun"}:
            raise click.UsageError("--background reads every host, and takes no FILE, --host or --dry-run.")
        return {"pendingImports": enable_history(client)}
    adapter = adapter_for(arguments.get("host", ""))
    host = adapter.name if adapter else None
    if "host" in arguments and host not in READERS:
        raise InvalidRequest(
            f"cannot import from {arguments['host']!r}; --host is one of {', '.join(READERS)}"
        )
    report = TranscriptReport("dryRun" in arguments)
    if "file" in arguments:
        transcripts = [TranscriptSource(Path(arguments["file"]), host)]
    elif host:
        folders = transcript_folders()[host]
        transcripts = transcripts_of(client.layout.root, {host: folders})
        if not transcripts:
            return to_json(report) | {"notice": f"{folders[0]} holds no transcript of this project"}
        # Oldest first, so that what a fork copied is stored under its parent.
        transcripts.sort(key=lambda transcript: (transcript.path.stat().st_mtime, transcript.path))
    else:
        raise click.UsageError("Name a FILE or a --host, or give --background.")
    send_turns(client, client.call, _turns(transcripts, report), report)
    if not report.sessions:
        named = [f"cannot read {each.file}: {each.reason}" for each in report.unread[:_FILES_NAMED]]
        more = len(report.unread) - len(named)
        raise InvalidRequest("; ".join(named) + (f"; and {more:,} more" if more else ""))
    return to_json(report)


def _turns(transcripts: Sequence[TranscriptSource], report: TranscriptReport) -> Iterator[RawTurn]:
    with progress_bar("Importing") as advance:
        for done, transcript in enumerate(transcripts):
            if advance:
                advance(min(done, 1), len(transcripts) - done)
            yield from read_turns(transcript, report)
