"""The model card: a JSON file in the user's home that says which embedding model is installed.

A user has one model for all projects. Replacing the card is the atomic step that switches models, and each
service notices by the file's stamp. Clients read it too, so this module must import nothing heavy.
"""

import json
import os
from typing import Literal

from attrs import field, frozen

from ctx_runtime.base.endpoint import Endpoint
from ctx_runtime.base.errors import Unavailable
from ctx_runtime.base.system import read_file, replace_file
from ctx_runtime.model.convert import OPTIONAL, from_json, to_json
from ctx_runtime.store.home import home

NEEDS_EXTRA = "semantic recall needs the `semantic` extra: pip install 'fluffy-context[semantic]'"
_VERSION = 1


@frozen(kw_only=True)
class ModelCard:
    """The field names are the keys of the stored file."""

    version: int = _VERSION
    # Changes with anything that changes the vectors. It also names the folder of the model's files.
    id: str
    name: str
    # The number of dimensions; 0 until the model is calibrated.
    width: int = 0
    pooling: Literal["mean", "first"] = "mean"
    query_prefix: str = ""
    text_prefix: str = ""
    # In tokens. Longer texts are truncated.
    longest: int = 256
    # Set for a remote model, which has no files.
    endpoint: Endpoint | None = field(default=None, metadata=OPTIONAL)
    # The mean and the standard deviation of the cosine between unrelated texts; see `calibration`.
    chance: float = 0.0
    spread: float = 1.0


def models_folder() -> str:
    return os.path.join(home(), "models")


def card_path() -> str:
    return os.path.join(models_folder(), "model.json")


def files_of(card: ModelCard) -> str:
    return os.path.join(models_folder(), card.id)


def installed() -> ModelCard | None:
    """None if no model is installed. Raises Unavailable if the card is unreadable or of a newer format."""
    try:
        data = read_file(card_path())
        card = None if data is None else from_json(json.loads(data), ModelCard)
    except (OSError, ValueError) as error:
        raise Unavailable(f"{card_path()} is unreadable ({error}); run `ctx model install`") from None
    if card and card.version > _VERSION:
        raise Unavailable(f"{card_path()} has format version {card.version}; upgrade ctx")
    return card


def save(card: ModelCard) -> None:
    replace_file(card_path(), [json.dumps(to_json(card), indent=2).encode(), b"\n"], mode=0o600)
