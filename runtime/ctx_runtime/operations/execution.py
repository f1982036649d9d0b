"""Run requests against a store. The service, the in-process route and the fallback all use this.

Writes that arrive together share one batch and one fsync. Each runs in a savepoint, so one that is refused is
rolled back alone, and none is answered before the whole batch is durable.
"""

import logging
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from attrs import evolve, frozen

from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.model.convert import Strict, to_json
from ctx_runtime.model.events import Event
from ctx_runtime.operations.id_prefixes import with_whole_ids
from ctx_runtime.operations.receipts import receipt_for, result_from, with_receipt
from ctx_runtime.operations.table import HandlerResult, Request
from ctx_runtime.store.batch import Batch
from ctx_runtime.store.index import failures
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

# What the writer takes: a client's request, or events that nobody waits for.
Job = Request | Sequence[Event]


class SystemRefused(Unavailable):
    """The operating system or the index failed the request. Another process may succeed with it."""


@frozen
class Answer:
    """A result as JSON, or the reason why there is none."""

    json: Any = None
    error: CtxError | None = None
    traces: Sequence[Event] = ()

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.json


def run_read(store: Reader, request: Request) -> Answer:
    """Raises CtxError for a refusal. The read sees one state of the store throughout."""
    with store.consistent_view():
        handled = _handle(store, request)
    return Answer(_result(handled), traces=handled.events)


def run_writes(store: Store, jobs: Sequence[Job]) -> list[Answer]:
    """Run the jobs as one batch. A job's own error fails only that job; a failed commit fails them all."""

    def attempt() -> list[Answer]:
        with store.batch() as batch:
            answered: dict[str, Answer] = {}
            return [_run_job(store, batch, job, answered) for job in jobs]

    try:
        return with_sound_store(store, attempt)
    except CtxError as error:
        return [Answer(error=error)] * len(jobs)


def run_maintenance(store: Store, request: Request) -> Answer:
    try:
        return Answer(with_sound_store(store, lambda: _result(_handle(store, request))))
    except Exception as error:
        return Answer(error=as_refusal(error, request.operation.name))


def with_sound_store(store: Store, work: Callable[[], T]) -> T:
    """Do the work, again after a rebuild if the cache proves corrupt. A failing disk raises Unavailable."""
    try:
        try:
            return work()
        except failures.IndexFailure as error:
            if not failures.is_corruption(error):
                raise
            log.warning("rebuilding the index: %s", error)
            store.rebuild()
            return work()
    except failures.STORAGE_FAILURES as error:
        raise unwritable(store.layout.folder, error) from error


def unwritable(folder: str, error: Exception) -> Unavailable:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return Unavailable(
        f"cannot write to {folder}: {cause}; nothing was saved, so try again once that is fixed"
    )


def as_refusal(error: Exception, doing: str) -> CtxError:
    """The error to give the caller. An unexpected exception is logged in full, and named in one line."""
    if isinstance(error, CtxError):
        return error
    if failures.is_system_failure(error):
        return SystemRefused(f"{doing} failed: {error}; try again once that is fixed")
    log.error("%s failed", doing, exc_info=error)
    return CtxError(f"{doing} failed: {type(error).__name__}: {error}; run `ctx doctor`")


def _run_job(store: Store, batch: Batch, job: Job, answered: dict[str, Answer]) -> Answer:
    try:
        with batch.all_or_nothing():
            if not isinstance(job, Request):
                batch.add(job)
                return Answer()
            if job.id not in answered:
                answered[job.id] = _answer_again(store, job) or _apply(store, batch, job)
            return answered[job.id]
    except OSError as error:
        return Answer(error=unwritable(store.layout.folder, error))
    except Exception as error:
        if failures.ends_transaction(error):
            raise
        return Answer(error=as_refusal(error, "a write"))


def _apply(store: Store, batch: Batch, request: Request) -> Answer:
    handled = _handle(store.index, request)
    result = _result(handled)
    if handled.events:
        events = with_receipt(handled.events, request.caller, receipt_for(result))
        batch.add(events, request.id, request.caller.now)
    return Answer(result)


def _answer_again(store: Store, request: Request) -> Answer | None:
    line = store.last_line_of(request.id)
    if line is None:
        return None
    if not line.body:
        return Answer({"status": "forgotten"})
    return Answer(result_from(store.index, request.caller, line.body["receipt"]))


def _handle(store: Reader | Store, request: Request) -> HandlerResult[object]:
    arguments = with_whole_ids(store.index if isinstance(store, Store) else store, request.arguments)
    caller = evolve(request.caller, parsing="skip") if request.is_hook else request.caller
    outcome = request.operation.handler(store, caller, arguments)
    handled = outcome if isinstance(outcome, HandlerResult) else HandlerResult(outcome)
    if isinstance(arguments, Strict) and (warnings := list(arguments.warnings())):
        warning = "; ".join(filter(None, (handled.notices.get("warning"), *warnings)))
        return evolve(handled, notices=handled.notices | {"warning": warning})
    return handled


def _result(handled: HandlerResult[object]) -> Any:
    result = to_json(handled.result)
    return result | handled.notices if handled.notices else result
