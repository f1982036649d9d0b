"""Keeps a store's vectors level with its journal, in the background. No write and no prompt waits for it."""

import logging
from functools import partial
from typing import TYPE_CHECKING

import trio
from attrs import define, field

from ctx_actors.dispatch import Dispatcher
from ctx_actors.mailbox import Latest
from ctx_runtime.errors import CtxError, Unavailable
from ctx_runtime.recall.embedding import backlog, vector_file
from ctx_runtime.recall.embedding.card import NEEDS_EXTRA, ModelCard, card_path, installed
from ctx_runtime.settings import SEMANTIC
from ctx_runtime.store.project import Project
from ctx_runtime.system import file_stamp

if TYPE_CHECKING:
    from ctx_actors.embedding.semantic_index import ModelLink

log = logging.getLogger(__name__)

LINES_IN_A_BATCH = 32
# A burst of writes becomes one batch.
_GATHER_SECONDS = 0.02
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1, 60


@define
class EmbedderDesk:
    """What outlives the embedder. The service calls `look` on each tick and `nudge` after each write."""

    project: Project
    # Whether semantic recall is on, and the stamp of the model's card.
    choice: Latest[tuple[bool, str | None]] = field(factory=lambda: Latest((False, None)))
    # The choice for which the vectors are loaded, or have failed to load.
    acted_on: Latest[object] = field(factory=lambda: Latest(None))
    changes: Latest[int] = field(factory=lambda: Latest(0))
    # Why the vectors cannot be kept level, while they cannot.
    complaint: str | None = None
    _index_stamp: str | None = None

    def look(self) -> None:
        enabled = self.project.config.load()[SEMANTIC]
        try:
            self.choice.set((enabled, file_stamp(card_path())))
            # Records also arrive through the inbox and the v1 files.
            stamp = file_stamp(f"{self.project.layout.index}-wal") if enabled else None
        except OSError:
            return
        if stamp != self._index_stamp:
            self._index_stamp = stamp
            self.nudge()

    def nudge(self) -> None:
        self.changes.set(self.changes.value + 1)

    def complain(self, error: CtxError) -> None:
        complaint = f"semantic recall is held up: {error}"
        if complaint != self.complaint:
            log.warning("%s", complaint)
        self.complaint = complaint


async def embed_records(
    desk: EmbedderDesk, dispatcher: Dispatcher, *, task_status: trio.TaskStatus[None]
) -> None:
    """Follow the user's choice of model. A fault of the model is a complaint; others go to the supervisor."""
    task_status.started()
    while True:
        choice = desk.choice.value
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_serve_choice, desk, dispatcher, choice)
            await desk.choice.differs_from(choice)
            nursery.cancel_scope.cancel()


async def _serve_choice(desk: EmbedderDesk, dispatcher: Dispatcher, choice: tuple[bool, str | None]) -> None:
    enabled, has_card = choice
    desk.complaint, link = None, None
    try:
        if not has_card:
            vector_file.delete(desk.project.layout)
        if enabled:
            if (card := installed()) is None:
                raise Unavailable("no model is installed; run `ctx model install`")
            link = await _open(desk, dispatcher, card)
    except CtxError as error:
        desk.complain(error)
    desk.project.meaning = link
    desk.acted_on.set(choice)
    if link:
        try:
            await _keep_level(desk, dispatcher, link)
        finally:
            desk.project.meaning = None
            link.close()


async def _open(desk: EmbedderDesk, dispatcher: Dispatcher, card: ModelCard) -> "ModelLink":
    def open_now() -> "ModelLink":
        try:
            from ctx_actors.embedding.semantic_index import ModelLink
        except ModuleNotFoundError:
            raise Unavailable(NEEDS_EXTRA) from None
        return ModelLink(desk.project.layout, card)

    link = await trio.to_thread.run_sync(open_now)
    if await dispatcher.consult(partial(backlog.is_foreign, cursors=link.cursors)):
        link.close()
        vector_file.delete(desk.project.layout)
        link = await trio.to_thread.run_sync(open_now)
    return link


async def _keep_level(desk: EmbedderDesk, dispatcher: Dispatcher, link: "ModelLink") -> None:
    warm, delay = False, FIRST_RETRY_SECONDS
    while True:
        seen = desk.changes.value
        try:
            if not warm:
                # A service starts because someone has begun to work, so a prompt is about to come.
                await trio.to_thread.run_sync(link.warm, abandon_on_cancel=True)
                warm = True
            while changes := await dispatcher.consult(
                partial(backlog.next_changes, cursors=link.cursors, most=LINES_IN_A_BATCH)
            ):
                texts = await trio.to_thread.run_sync(link.without_vector, changes)
                vectors = await trio.to_thread.run_sync(link.embed, texts, abandon_on_cancel=True)
                await trio.to_thread.run_sync(link.keep, changes, vectors)
                desk.complaint, delay = None, FIRST_RETRY_SECONDS
        except CtxError as error:
            desk.complain(error)
            await trio.sleep(delay)
            delay = min(delay * 2, LAST_RETRY_SECONDS)
            continue
        desk.complaint = None
        await desk.changes.differs_from(seen)
        await trio.sleep(_GATHER_SECONDS)
