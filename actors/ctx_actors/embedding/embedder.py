"""The actor that keeps a project's vectors up to date with its journal.

It works in the background, so no write and no prompt waits for it. A record that it has not reached yet is
found by keywords alone. Its progress is stored with the vectors, and a restart goes on from there.
"""

from functools import partial
from typing import TYPE_CHECKING

import trio

from ctx_actors.feature import FeatureActor, ServiceContext
from ctx_actors.mailbox import Latest
from ctx_runtime.base.errors import CtxError, Unavailable
from ctx_runtime.base.system import file_stamp
from ctx_runtime.search.embedding import backlog, vector_file
from ctx_runtime.search.embedding.card import NEEDS_EXTRA, ModelCard, card_path, installed

if TYPE_CHECKING:
    from ctx_actors.embedding.semantic_index import SemanticIndex


LINES_IN_A_BATCH = 32
# A burst of writes becomes one batch.
_DEBOUNCE_SECONDS = 0.02
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1, 60


class Embedder(FeatureActor):
    name = "embedder"
    problem_key, problem_prefix = "semanticProblem", "semantic recall is held up: "

    def __init__(self, service: ServiceContext, setting: str | None) -> None:
        super().__init__(service, setting)
        # Whether semantic recall is on, and the stamp of the model's card.
        self._choice = Latest[tuple[bool, str | None]]((False, None))
        # The choice for which the vectors are loaded, or have failed to load.
        self._acted_on = Latest[object](None)
        # A counter that goes up whenever the journal may have grown.
        self._changes = Latest(0)
        self._index_stamp: str | None = None

    async def run(self, *, task_status: trio.TaskStatus[None]) -> None:
        """Embed with the user's current model, and start over whenever the model or the setting changes."""
        task_status.started()
        await self._choice.follow(self._serve_choice)

    def poll(self) -> None:
        enabled = self.is_enabled()
        try:
            self._choice.set((enabled, file_stamp(card_path())))
            # Records from the inbox and the v1 files come with no `after_write`, but change this file.
            stamp = file_stamp(f"{self.project.layout.index}-wal") if enabled else None
        except OSError:
            return
        if stamp != self._index_stamp:
            self._index_stamp = stamp
            self.after_write()

    def after_write(self) -> None:
        self._changes.set(self._changes.value + 1)

    async def wait_configured(self) -> None:
        while (acted_on := self._acted_on.value) != self._choice.value:
            await self._acted_on.differs_from(acted_on)

    async def _serve_choice(self, choice: tuple[bool, str | None]) -> None:
        enabled, has_card = choice
        self.problem.clear()
        index = None
        try:
            if not has_card:
                # `ctx model remove` deletes only the vectors of the project in which it is run.
                vector_file.delete(self.project.layout)
            if enabled:
                if (card := installed()) is None:
                    raise Unavailable("no model is installed; run `ctx model install`")
                index = await self._open(card)
        except CtxError as error:
            self.problem.report(error)
        self.project.meaning = index
        self._acted_on.set(choice)
        if index:
            try:
                await self._follow_journal(index)
            finally:
                self.project.meaning = None
                index.close()

    async def _open(self, card: ModelCard) -> "SemanticIndex":
        def open_now() -> "SemanticIndex":
            try:
                from ctx_actors.embedding.semantic_index import SemanticIndex
            except ModuleNotFoundError:
                raise Unavailable(NEEDS_EXTRA) from None
            return SemanticIndex(self.project.layout, card)

        index = await trio.to_thread.run_sync(open_now)
        if await self.dispatcher.read(partial(backlog.is_other_journal, cursors=index.cursors)):
            index.close()
            vector_file.delete(self.project.layout)
            index = await trio.to_thread.run_sync(open_now)
        return index

    async def _follow_journal(self, index: "SemanticIndex") -> None:
        warm, delay = False, FIRST_RETRY_SECONDS
        while True:
            seen = self._changes.value
            try:
                if not warm:
                    # A service starts because someone has begun to work, so a prompt is about to come.
                    await trio.to_thread.run_sync(index.warm, abandon_on_cancel=True)
                    warm = True
                while batch := await self.dispatcher.read(
                    partial(backlog.next_batch, cursors=index.cursors, limit=LINES_IN_A_BATCH)
                ):
                    texts = await trio.to_thread.run_sync(index.changed_texts, batch)
                    # Only the wait for the model may be abandoned. The other steps use the vector file,
                    # which is closed on cancellation.
                    vectors = await trio.to_thread.run_sync(index.embed, texts, abandon_on_cancel=True)
                    await trio.to_thread.run_sync(index.save, batch, vectors)
                    self.problem.clear()
                    delay = FIRST_RETRY_SECONDS
            except CtxError as error:
                self.problem.report(error)
                await trio.sleep(delay)
                delay = min(delay * 2, LAST_RETRY_SECONDS)
                continue
            self.problem.clear()
            await self._changes.differs_from(seen)
            await trio.sleep(_DEBOUNCE_SECONDS)
