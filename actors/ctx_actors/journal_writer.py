"""The only writer. It takes what is queued as one batch, and in quiet moments rewrites the v1 files."""

import logging
import math
import time
from collections.abc import Callable
from functools import cached_property
from itertools import groupby

import trio
from attrs import define, field

from ctx_actors.mailbox import Mailbox
from ctx_actors.write_request import WriteRequest, answer_on_failure
from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError
from ctx_runtime.base.system import file_stamp
from ctx_runtime.operations.execution import Answer, run_writes, with_sound_store
from ctx_runtime.store.retention import retire_old
from ctx_runtime.store.store import Store
from ctx_runtime.store.v1 import file_format

log = logging.getLogger(__name__)

BATCH_SIZE = 256
# How often the v1 files are looked at for changes by others, when no read has prompted it.
POLL_SECONDS = 2
_RETIRE_SECONDS = 3600
_QUIET_SECONDS, _RECORDS_PER_QUIET_SECOND = 0.05, 20_000
# A steady stream of writes puts the rewrite off by at most this many quiet spells.
_MOST_DEFERRALS = 40


@define
class WriterState:
    """What outlives the writer: its store and mailbox, and what it last saw of the files."""

    store: Store
    mailbox: Mailbox[WriteRequest] = field(factory=lambda: Mailbox(1024))
    # Why the files cannot be kept level, while they cannot.
    complaint: str | None = None
    _seen: tuple[int, list[str | None]] | None = None
    _in_long_rewrite: bool = False
    _retire_at: float = 0

    def is_current(self) -> bool:
        """Whether a read can go ahead, with no change by anyone else to take in first. A few stats."""
        if self._in_long_rewrite and self._seen:
            return self._seen[0] == self.store.generation
        return self._seen == self._stamps()

    def look(self, store: Store) -> Answer:
        self._attempt(store.take_in_v1_files)
        return Answer()

    def keep_up(self) -> None:
        """What is done every few seconds, whether or not anything was written."""
        self.look(self.store)
        if time.monotonic() >= self._retire_at:
            self._retire_at = time.monotonic() + _RETIRE_SECONDS
            self._attempt(lambda: retire_old(self.store, clock.now()))

    def rewrite(self, *, is_long: bool) -> bool:
        """Says whether the v1 files are level with the journal."""
        # Our own writing looks like anyone's. Reads wait for a short rewrite, and not for a long one.
        self._in_long_rewrite = is_long
        try:
            level = self._attempt(self.store.write_v1_files) is True
            if self._seen != self._stamps():
                complaint = self.complaint
                self.look(self.store)
                self.complaint = complaint or self.complaint
            return level
        finally:
            self._in_long_rewrite = False

    def _attempt(self, work: Callable[[], object]) -> object:
        before = self._stamps()
        try:
            outcome = with_sound_store(self.store, work)
            self.complaint = None
        except CtxError as error:
            if str(error) != self.complaint:
                log.warning("%s", error)
            outcome, self.complaint = None, str(error)
        # A file that changed while we looked must still seem changed afterwards.
        self._seen = before
        return outcome

    @cached_property
    def _shared_files(self) -> list[str]:
        return [self.store.layout.path(name) for name in ("index.json", *file_format.LIST_FILES.values())]

    def _stamps(self) -> tuple[int, list[str | None]]:
        try:
            stamps = list(map(file_stamp, self._shared_files))
        except OSError:
            stamps = []
        return self.store.generation, stamps


async def write_journal(desk: WriterState, *, task_status: trio.TaskStatus[None]) -> None:
    """Answer each order once it is durable. Errors go to the supervisor, and to the orders in hand."""
    await trio.to_thread.run_sync(desk.look, desk.store)
    task_status.started()
    quiet = _QUIET_SECONDS
    rewrite_at = rewrite_by = trio.current_time() + quiet
    look_at = trio.current_time() + POLL_SECONDS
    while True:
        orders: list[WriteRequest] = []
        with trio.move_on_at(min(look_at, rewrite_at, rewrite_by)):
            orders = [await desk.mailbox.receive(), *desk.mailbox.take_waiting(BATCH_SIZE - 1)]
        if orders:
            with answer_on_failure(orders, "journal writer"):
                answers = await trio.to_thread.run_sync(_run_batch, desk.store, orders)
            for order, answer in zip(orders, answers, strict=True):
                order.finish(answer)
            rewrite_at = trio.current_time() + quiet
            rewrite_by = min(rewrite_by, trio.current_time() + quiet * _MOST_DEFERRALS)
        if trio.current_time() >= look_at:
            await trio.to_thread.run_sync(desk.keep_up)
            look_at = trio.current_time() + POLL_SECONDS
            rewrite_by = min(rewrite_by, trio.current_time() + quiet * _MOST_DEFERRALS)
        if trio.current_time() >= min(rewrite_at, rewrite_by):
            quiet, level = await trio.to_thread.run_sync(_rewrite, desk, quiet)
            rewrite_at = rewrite_by = math.inf if level else trio.current_time() + POLL_SECONDS


def _run_batch(store: Store, orders: list[WriteRequest]) -> list[Answer]:
    answers: list[Answer] = []
    for _, run in groupby((order.work for order in orders), key=callable):
        works = list(run)
        answers += [work(store) for work in works if callable(work)]
        if jobs := [work for work in works if not callable(work)]:
            answers += run_writes(store, jobs)
    return answers


def _rewrite(desk: WriterState, quiet: float) -> tuple[float, bool]:
    """Also gives the quiet spell to wait for next time, which grows with the store."""
    level = desk.rewrite(is_long=quiet > 2 * _QUIET_SECONDS)
    records = sum(map(desk.store.index.count, file_format.LIST_FILES)) if level else 0
    return _QUIET_SECONDS + records / _RECORDS_PER_QUIET_SECOND, level
