"""Count a project's past conversations, switch their import on, and wait for it."""

import time

from ctx_cli.consent import choose
from ctx_cli.hosts.transcript_import import transcript_folders, transcripts_of
from ctx_cli.progress import progress_bar
from ctx_ipc import control
from ctx_ipc.client import StoreClient
from ctx_ipc.launcher import why_not_wake
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import HISTORY
from ctx_runtime.base.system import stamp_if_reachable
from ctx_runtime.sessions.import_state import ImportState

_POLL_SECONDS = 0.3


def count_conversations(root: str) -> int:
    """How many conversations the hosts keep of the project. It reads only the start of each file."""
    return len(transcripts_of(root, transcript_folders()))


def enable_history(client: StoreClient, found: int | None = None) -> int:
    """Record the consent, start the import if a service may run, and return how many files wait.

    `found` is the result of `count_conversations`, if the caller has it.
    """
    state = ImportState(client.layout)
    # The service may be started by a process that lacks the variables which move the hosts' folders.
    state.add_folders(transcript_folders())
    choose(client, HISTORY, True)
    # Counted here, so that `ctx status` is right before the worker has looked.
    done = {(path, file.stamp) for path, file in state.files().items()}
    if done or (pending := found) is None:
        paths = (str(each.path) for each in transcripts_of(client.layout.root, state.folders()))
        pending = sum((path, stamp_if_reachable(path)) not in done for path in paths)
    state.set_pending(pending)
    if not why_not_wake(client.layout):
        control.start(client, stay=False)
    return pending


def wait_for_imports(client: StoreClient) -> None:
    """Return once `pendingImports` is 0. Raises Unavailable if the import cannot go on."""
    if not (pending := client.call("project.status")["pendingImports"]):
        return
    if not control.status(client)["running"]:
        if reason := why_not_wake(client.layout):
            raise Unavailable(f"the import needs the service, which cannot start: {reason}")
        control.start(client, stay=False)
    with progress_bar("Importing") as advance:
        while pending:
            time.sleep(_POLL_SECONDS)
            service = control.status(client)
            if (
                problem := service.get("historyProblem")
                or service.get("repoDocsProblem")
                or (not service["running"] and "the service stopped")
            ):
                raise Unavailable(f"{problem}; {pending:,} imports are still pending")
            before, pending = pending, client.call("project.status")["pendingImports"]
            if advance:
                advance(max(before - pending, 0), pending)
