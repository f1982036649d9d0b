"""Carry an erasure from the user's store into the projects.

Turns in any project may quote a user or global Memory, and only a project's own writer may erase them. The
user's store records which projects are still to do; this module asks each of them to reconcile.
"""

from typing import Any

from ctx_ipc import wire
from ctx_ipc.connection import Unreachable
from ctx_ipc.envelope import envelope_of
from ctx_ipc.in_process import run_in_process
from ctx_ipc.routes import without_service
from ctx_ipc.transport import Transport
from ctx_runtime.base.errors import CtxError
from ctx_runtime.erasure.requests import place_of, unfinished_projects
from ctx_runtime.model.convert import Json
from ctx_runtime.store.lock import WriterLock
from ctx_runtime.workspace.layout import Place

_MERGED = ("count", "ids", "alsoIn")


def with_projects(answer: Json) -> Json:
    """Finish an erasure in the projects, and add a receipt for each to the answer of the user's store."""
    if answer["status"] == "planned":
        return answer
    receipts = [receipt for receipt in answer["receipts"] if not receipt["place"].startswith(place_of(""))]
    for root, done in finish_in_projects().items():
        causes = [f"{r['place']}: {r['cause']}" for r in done["receipts"] if r["status"] == "failed"]
        outcome = {"status": "failed", "cause": "; ".join(causes)} if causes else {"status": "erased"}
        receipts.append({"place": place_of(root)} | outcome)
        answer = answer | {key: answer[key] + done[key] for key in _MERGED if key in done}
    failed = any(receipt["status"] == "failed" for receipt in receipts)
    return answer | {"status": "incomplete" if failed else "purged", "receipts": receipts}


def finish_in_projects() -> dict[str, Json]:
    """Return each project's answer by its root. A failed erasure stays pending, for `ctx reconcile`."""
    answers = {}
    for root in unfinished_projects():
        try:
            answers[root] = _reconcile(Place(root, root, root))
        except (CtxError, OSError) as error:
            answers[root] = {"receipts": [{"place": "journal", "status": "failed", "cause": str(error)}]}
    return answers


def _reconcile(place: Place) -> Any:
    """A user may have dozens of projects, so no service is woken for this."""
    with Transport(place, "cli") as client:
        message, lock = wire.request("forget.reconcile", {}, client.origin), WriterLock(place.layout)
        request = envelope_of(message).request()
        if lock.acquire():
            return run_in_process(place.layout, lock, request)
        try:
            return client.send(message)
        except Unreachable as failure:
            return without_service(client, message, failure)
