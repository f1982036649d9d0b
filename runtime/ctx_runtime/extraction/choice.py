"""The language model chosen for extraction. It is stored in the user's folder, where no clone can set it."""

import json
import os

from attrs import frozen

from ctx_runtime.base.endpoint import Endpoint
from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.base.system import make_folder, replace_file
from ctx_runtime.model.convert import from_json, to_json
from ctx_runtime.model.identity import indented_json
from ctx_runtime.store.home import home
from ctx_runtime.text.encoding import read_saved

_VERSION = 1


@frozen(kw_only=True)
class Llm:
    version: int = _VERSION
    model: str
    endpoint: Endpoint
    # Turns from before this time are sent only when the user names their session.
    since: str


def choice_path() -> str:
    return os.path.join(home(), "llm.json")


def chosen() -> Llm | None:
    """Raises Unavailable if there is a choice and it cannot be read."""
    try:
        llm = from_json(json.loads(read_saved(choice_path())), Llm)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Unavailable(f"{choice_path()} is unreadable ({error}); run `ctx llm set` again") from None
    if llm.version > _VERSION:
        raise Unavailable(f"{choice_path()} has format version {llm.version}; upgrade ctx")
    return llm


def require_chosen() -> Llm:
    if llm := chosen():
        return llm
    raise InvalidRequest("extraction is off; run `ctx llm set URL MODEL` first")


def choose(llm: Llm) -> None:
    make_folder(home(), 0o700)
    replace_file(choice_path(), [indented_json(to_json(llm)), b"\n"], mode=0o600)
