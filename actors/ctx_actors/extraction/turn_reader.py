"""Send one window of turns to the model, within the user's daily quota, and store what it answers."""

from collections.abc import Sequence
from functools import partial

import trio

from ctx_actors.dispatcher import Dispatcher
from ctx_actors.extraction import agent_cli, chat
from ctx_runtime.api.requests import Origin
from ctx_runtime.base import clock
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.settings import WINDOW_CHARS
from ctx_runtime.extraction import prompts, proposals, quota, results, summaries
from ctx_runtime.extraction.choice import AgentCli, Llm, ModelChoice, daily_cap
from ctx_runtime.extraction.prompts import Question
from ctx_runtime.model.extraction import Reading
from ctx_runtime.store.index.unread_turns import ExtractionJob, unread
from ctx_runtime.store.project import Project

_LEAST_WINDOW = 500


class TurnReader:
    def __init__(self, project: Project, dispatcher: Dispatcher) -> None:
        self._project, self._dispatcher = project, dispatcher
        self._refuses_options: Llm | None = None

    async def read(
        self, llm: ModelChoice, task: ExtractionJob, skipped: Sequence[str] = ()
    ) -> Reading | None:
        """None if there is nothing left to read. Raises Unavailable, and then the turns stay unread."""
        budget = max(self._project.config.load()[WINDOW_CHARS], _LEAST_WINDOW)
        root = self._project.layout.root
        origin = Origin(worktree=root, cwd=root, channel="extractor", session=task.session)
        turns = await self._dispatcher.read(
            lambda store: prompts.window(unread(store, task, skipped), budget)
        )
        if not turns:
            return None
        write = partial(self._dispatcher.run_exclusive, doing="extraction")
        if task.purpose == "memory" and (found := await write(partial(results.recover, turns=turns))):
            return found
        question = (proposals.question if task.purpose == "memory" else summaries.question)(turns, budget)
        answer = await self._ask(llm, question, by_hand=task.since is None)
        # The answer is paid for, so a service that is stopping stores it first.
        with trio.CancelScope(shield=True):
            reading = await write(
                lambda store: results.store_answer(
                    store, origin.caller(), task.purpose, turns, answer, may_verify=isinstance(llm, Llm)
                )
            )
        return reading or Reading(session=task.session, purpose=task.purpose, turns=())

    async def _ask(self, llm: ModelChoice, question: Question, *, by_hand: bool) -> str:
        try:
            if isinstance(llm, AgentCli):
                await self._spend(by_hand)
                answer, tokens = await agent_cli.ask(llm, question)
                await trio.to_thread.run_sync(quota.note_tokens, tokens)
            else:
                answer = await self._ask_endpoint(llm, question, by_hand)
        except chat.CallFailed as failure:
            await trio.to_thread.run_sync(quota.note_failure, clock.now(), str(failure), failure.retry_after)
            raise
        await trio.to_thread.run_sync(quota.clear_failures)
        return answer

    async def _ask_endpoint(self, llm: Llm, question: Question, by_hand: bool) -> str:
        try:
            headers = await trio.to_thread.run_sync(llm.endpoint.headers, abandon_on_cancel=True)
        except Unavailable as error:
            raise Unavailable(f"{error}, then run `ctx runtime stop` for the service to have it") from None
        plain = self._refuses_options == llm
        while True:
            await self._spend(by_hand)
            try:
                answer = await chat.ask(llm, headers, question, plain=plain)
            except chat.CallFailed as failure:
                if plain or not failure.may_be_the_options:
                    raise
                plain = True
            else:
                self._refuses_options = llm if plain else None
                return answer

    async def _spend(self, by_hand: bool) -> None:
        cap = daily_cap(self._project.config.load())
        await trio.to_thread.run_sync(partial(quota.spend, clock.now(), cap, by_hand=by_hand))
