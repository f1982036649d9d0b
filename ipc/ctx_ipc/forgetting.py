"""Following a forgetting in the user's store into each project, whose own writer must do the erasing."""

from ctx_ipc import wire
from ctx_ipc.client import Client
from ctx_ipc.decoding import envelope_of
from ctx_ipc.in_process import run_in_process
from ctx_runtime.errors import CtxError
from ctx_runtime.forgetting.orders import place_of, unfinished_projects
from ctx_runtime.model.convert import Json
from ctx_runtime.store.layout import Place
from ctx_runtime.store.lock import WriterLock

_RECONCILE = "forget.reconcile"
_MERGED = ("count", "ids", "alsoIn")


def with_projects(answer: Json) -> Json:
    """The answer of the user's store, once the projects have done their part: one receipt for each."""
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
    """Each project's answer, by its root. One that fails keeps its order, for `ctx reconcile`."""
    answers = {}
    for root in unfinished_projects():
        try:
            answers[root] = _reconcile(Place(root, root, root))
        except (CtxError, OSError) as error:
            answers[root] = {"receipts": [{"place": "journal", "status": "failed", "cause": str(error)}]}
    return answers


def _reconcile(place: Place) -> Json:
    """A user may have dozens of projects, so no service is woken for this."""
    with Client(place, "cli") as client:
        request = envelope_of(wire.request(_RECONCILE, {}, client.origin)).request()
        lock = WriterLock(place.layout)
        done: Json = (
            run_in_process(place.layout, lock, request) if lock.acquire() else client.call_here(_RECONCILE)
        )
        return done
