"""One call to the user's agent CLI, through `ctx_cli.extraction.agent_call`, which knows the hosts."""

import json

import trio

from ctx_actors.extraction.chat import ANSWER_SECONDS, CallFailed
from ctx_actors.module_process import run_module
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.extraction.choice import AgentCli
from ctx_runtime.extraction.prompts import Question
from ctx_runtime.model.convert import to_json


async def ask(agent: AgentCli, question: Question, *, seconds: float = ANSWER_SECONDS) -> tuple[str, int]:
    """The model's text, and the tokens that the call used. Raises CallFailed."""
    call = {"agent": to_json(agent), "instructions": question.instructions, "text": question.text}
    try:
        with trio.fail_after(seconds):
            printed = await run_module("ctx_cli.extraction.agent_call", stdin=json.dumps(call).encode())
    except trio.TooSlowError:
        raise CallFailed(f"{agent.host} gave no answer in {seconds:g} s; check that it works") from None
    except Unavailable as error:
        raise CallFailed(str(error)) from None
    text, tokens = json.loads(printed)
    return text, tokens
