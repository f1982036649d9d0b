"""The language model chosen for extraction. It is stored in the user's folder, where no clone can set it."""

import json
import os
from contextlib import suppress

from attrs import frozen

from ctx_runtime.base.endpoint import Endpoint
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.settings import DAILY_CALLS
from ctx_runtime.base.system import make_folder, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.config import Settings
from ctx_runtime.store.home import home
from ctx_runtime.text.encoding import read_saved

# An endpoint is written as version 1, which every release reads. Version 2 is an agent's CLI.
_VERSION = 2
_DAILY_AGENT_CALLS = 20


@frozen(kw_only=True)
class Llm:
    version: int = 1
    model: str
    endpoint: Endpoint
    # Turns from before this time are sent only when the user names their session.
    since: str

    @property
    def variables(self) -> list[str]:
        return self.endpoint.variables


@frozen(kw_only=True)
class AgentCli:
    """The user's own agent, run without tools. It logs in as it always does, and spends their quota."""

    version: int = _VERSION
    host: str
    # Where it was found. Whatever wakes the service may have another PATH.
    program: str
    # None for the agent's own default.
    model: str | None
    # The names of the environment variables that it may need to reach its model.
    variables: tuple[str, ...]
    since: str


ModelChoice = Llm | AgentCli


def choice_path() -> str:
    return os.path.join(home(), "llm.json")


def chosen() -> ModelChoice | None:
    """Raises Unavailable if there is a choice and it cannot be read."""
    try:
        saved = json.loads(read_saved(choice_path()))
        is_agent = isinstance(saved, dict) and "host" in saved
        llm: ModelChoice = from_json(saved, AgentCli) if is_agent else from_json(saved, Llm)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Unavailable(f"{choice_path()} is unreadable ({error}); run `ctx llm set` again") from None
    if llm.version > _VERSION:
        raise Unavailable(f"{choice_path()} has format version {llm.version}; upgrade ctx")
    return llm


def require_chosen() -> ModelChoice:
    if llm := chosen():
        return llm
    raise InvalidRequest("extraction is off; run `ctx llm set URL MODEL` first")


def daily_cap(settings: Settings) -> int:
    with suppress(Unavailable):
        if isinstance(chosen(), AgentCli):
            return agent_cap(settings)
    return settings[DAILY_CALLS]


def agent_cap(settings: Settings) -> int:
    """Lower unless the user has set it, because they need an agent's quota for their own work."""
    return settings[DAILY_CALLS] if DAILY_CALLS.key in settings.sources else _DAILY_AGENT_CALLS


def choose(llm: ModelChoice) -> None:
    make_folder(home(), 0o700)
    replace_file(choice_path(), [indented_json(to_json(llm)), b"\n"], mode=0o600)
