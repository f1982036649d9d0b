"""The actor that keeps a project's vectors up to date with its journal.

It works in the background, so no write and no prompt waits for it. A record that it has not reached yet is
found by keywords alone. Its progress is stored with the vectors, and a restart goes on from there.
"""

import logging
from functools import partial
from typing import TYPE_CHECKING

import trio
from attrs import define, field

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.base.settings import SEMANTIC
from ctx_runtime.base.system import file_stamp
from ctx_runtime.search.embedding import backlog, vector_file
from ctx_runtime.search.embedding.card import NEEDS_EXTRA, ModelCard, card_path, installed
from ctx_runtime.store.project import Project

if TYPE_CHECKING:
    from ctx_actors.embedding.semantic_index import SemanticIndex

log = logging.getLogger(__name__)

LINES_IN_A_BATCH = 32
# A burst of writes becomes one batch.
_DEBOUNCE_SECONDS = 0.02
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1, 60


@define
class EmbedderState:
    """What the service shares with the embedder, and what survives the embedder's restarts."""

    project: Project
    # Whether semantic recall is on, and the stamp of the model's card.
    choice: Latest[tuple[bool, str | None]] = field(factory=lambda: Latest((False, None)))
    # The choice for which the vectors are loaded, or have failed to load. A reload waits for it.
    acted_on: Latest[object] = field(factory=lambda: Latest(None))
    # A counter that goes up whenever the journal may have grown.
    changes: Latest[int] = field(factory=lambda: Latest(0))
    # Why embedding is failing, for as long as it is.
    problem: str | None = None
    _index_stamp: str | None = None

    def poll(self) -> None:
        """Notice a change of the setting, the model or the index. The service calls this on each tick."""
        enabled = self.project.config.load()[SEMANTIC]
        try:
            self.choice.set((enabled, file_stamp(card_path())))
            # Records from the inbox and the v1 files come with no call to `notify`, but change this file.
            stamp = file_stamp(f"{self.project.layout.index}-wal") if enabled else None
        except OSError:
            return
        if stamp != self._index_stamp:
            self._index_stamp = stamp
            self.notify()

    def notify(self) -> None:
        self.changes.set(self.changes.value + 1)

    def report(self, error: CtxError) -> None:
        problem = f"semantic recall is held up: {error}"
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


async def embed_records(
    state: EmbedderState, dispatcher: Dispatcher, *, task_status: trio.TaskStatus[None]
) -> None:
    """Embed with the user's current model, and start over whenever the model or the setting changes.

    A failure of the model is reported in `state.problem` and retried. Any other goes to the supervisor.
    """
    task_status.started()
    while True:
        choice = state.choice.value
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_serve_choice, state, dispatcher, choice)
            await state.choice.differs_from(choice)
            nursery.cancel_scope.cancel()


async def _serve_choice(
    state: EmbedderState, dispatcher: Dispatcher, choice: tuple[bool, str | None]
) -> None:
    enabled, has_card = choice
    state.problem, index = None, None
    try:
        if not has_card:
            # `ctx model remove` deletes only the vectors of the project in which it is run.
            vector_file.delete(state.project.layout)
        if enabled:
            if (card := installed()) is None:
                raise Unavailable("no model is installed; run `ctx model install`")
            index = await _open(state, dispatcher, card)
    except CtxError as error:
        state.report(error)
    state.project.meaning = index
    state.acted_on.set(choice)
    if index:
        try:
            await _follow_journal(state, dispatcher, index)
        finally:
            state.project.meaning = None
            index.close()


async def _open(state: EmbedderState, dispatcher: Dispatcher, card: ModelCard) -> "SemanticIndex":
    def open_now() -> "SemanticIndex":
        try:
            from ctx_actors.embedding.semantic_index import SemanticIndex
        except ModuleNotFoundError:
            raise Unavailable(NEEDS_EXTRA) from None
        return SemanticIndex(state.project.layout, card)

    index = await trio.to_thread.run_sync(open_now)
    if await dispatcher.consult(partial(backlog.is_other_journal, cursors=index.cursors)):
        index.close()
        vector_file.delete(state.project.layout)
        index = await trio.to_thread.run_sync(open_now)
    return index


async def _follow_journal(state: EmbedderState, dispatcher: Dispatcher, index: "SemanticIndex") -> None:
    warm, delay = False, FIRST_RETRY_SECONDS
    while True:
        seen = state.changes.value
        try:
            if not warm:
                # A service starts because someone has begun to work, so a prompt is about to come.
                await trio.to_thread.run_sync(index.warm, abandon_on_cancel=True)
                warm = True
            while batch := await dispatcher.consult(
                partial(backlog.next_batch, cursors=index.cursors, limit=LINES_IN_A_BATCH)
            ):
                texts = await trio.to_thread.run_sync(index.changed_texts, batch)
                # Only the wait for the model may be abandoned. The other steps use the vector file, which
                # is closed on cancellation.
                vectors = await trio.to_thread.run_sync(index.embed, texts, abandon_on_cancel=True)
                await trio.to_thread.run_sync(index.save, batch, vectors)
                state.problem, delay = None, FIRST_RETRY_SECONDS
        except CtxError as error:
            state.report(error)
            await trio.sleep(delay)
            delay = min(delay * 2, LAST_RETRY_SECONDS)
            continue
        state.problem = None
        await state.changes.differs_from(seen)
        await trio.sleep(_DEBOUNCE_SECONDS)
