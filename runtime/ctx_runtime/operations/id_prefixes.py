"""Let the beginning of an id stand for the whole id, in the arguments of every operation.

Arguments are expanded before the handler runs, so no handler can forget to. Those named in `_ID_FIELDS` are
expanded by default; any other field says so with `RECORD_ID`.
"""

from functools import cache
from typing import Any, TypeVar

import attrs

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.turn import DIGEST_PREFIX, digest_id, request_id_of
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.store.index.turns import Turns
from ctx_runtime.store.user_store import stores_seen_from

T = TypeVar("T")

# Field metadata: it holds the ids of records, or, despite its name, it does not.
RECORD_ID = {"record_id": True}
OTHER_ID = {"record_id": False}

_ID_FIELDS = ("id", "ids", "context_id", "snapshot_id")
# Anything shorter is little more than a kind's prefix, and may match by accident what is then forgotten.
_SHORTEST = 6


def with_whole_ids(store: Reader, arguments: T) -> T:
    changes: dict[str, Any] = {}
    request_class: type = type(arguments)
    for name in _id_fields(request_class):
        value = getattr(arguments, name)
        if isinstance(value, str):
            changes[name] = whole_id(store, value)
        elif isinstance(value, tuple):
            changes[name] = tuple(whole_id(store, item) for item in value)
        elif value is not None:
            changes[name] = with_whole_ids(store, value)
    return attrs.evolve(arguments, **changes) if changes else arguments  # type: ignore[misc]


def whole_id(store: Reader, typed: str) -> str:
    """The one id that begins so, here or in the user's store. Other text comes back as it is.

    Forgotten ids count, so repeating a `forget` cannot reach a different record.
    """
    if typed.startswith(DIGEST_PREFIX) and typed != DIGEST_PREFIX:
        request_id = request_id_of(typed)
        return typed if (whole := whole_id(store, request_id)) == request_id else digest_id(whole)
    if len(prefix := typed.strip()) < _SHORTEST or prefix in (found := store.ids_beginning(prefix, 2)):
        return typed
    found += (key for other in stores_seen_from(store)[1:] for key in other.ids_beginning(prefix, 2))
    # A host's own id for a turn may look like the beginning of ours.
    if not found or prefix in found or (Turns(store).find(found[0]) and Turns(store).by_any_id(prefix)):
        return typed
    if len(set(found)) > 1:
        raise InvalidRequest(f"more than one id begins with {prefix[:80]!r}; give more of it")
    return found[0]


@cache
def _id_fields(request: type) -> list[str]:
    return [f.name for f in attrs.fields(request) if f.metadata.get("record_id", f.name in _ID_FIELDS)]
