"""`ctx doctor --llm`: try the language model on a fixed sample, so that no text of the user is sent."""

from collections.abc import Iterator
from functools import partial

import trio

from ctx_actors.extraction import agent_cli, chat
from ctx_cli.extraction.handlers import status
from ctx_cli.findings import Finding, finding_from
from ctx_ipc.client import StoreClient
from ctx_runtime.base import clock
from ctx_runtime.base.errors import CtxError
from ctx_runtime.extraction import proposals
from ctx_runtime.extraction.choice import AgentCli, ModelChoice, require_chosen
from ctx_runtime.extraction.prompts import BadAnswer, Question
from ctx_runtime.model.turn import Turn

_SECONDS = 120
_SAID = "Remember for later: the staging database of this project listens on port 5544, not the usual one."


def examine_llm(client: StoreClient) -> Iterator[Finding]:
    now = clock.now()
    turns = [Turn(turn_id="sample", origin="import", session="sample", at=now, role="user", text=_SAID)]
    try:
        llm = require_chosen()
        question = proposals.question(turns, len(_SAID))
        answer = trio.run(_ask, llm, question)
        if not proposals.proposals_in(answer, turns, now)[0]:
            message = f"{llm.model or 'the agent'} answers, but quoted no fact from a sample that states one"
            yield Finding("llm", "warning", message, "choose a larger model")
    except BadAnswer as fault:
        yield Finding("llm", "problem", str(fault), "choose a larger model, or one that can answer in JSON")
    except CtxError as error:
        yield finding_from("llm", "problem", error, "run `ctx llm set` again")
    else:
        if problem := status(client)["problem"]:
            yield finding_from("llm", "warning", problem, "run `ctx extract` to try now")


async def _ask(llm: ModelChoice, question: Question) -> str:
    if isinstance(llm, AgentCli):
        return (await agent_cli.ask(llm, question, seconds=_SECONDS))[0]
    ask = partial(chat.ask, llm, llm.endpoint.headers(), question, seconds=_SECONDS)
    try:
        return await ask(plain=False)
    except chat.CallFailed as failure:
        if not failure.may_be_the_options:
            raise
        return await ask(plain=True)
