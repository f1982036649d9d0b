"""The table of operations. Each is declared once, on its handler; every client is a view of this.

read    (Reader, Caller, request) -> result, or a Decision whose events are only traces of the
        read: the service keeps them without making the caller wait, and the fallback drops them
write   (Reader, Caller, request) -> Decision; no I/O on the store, so that it holds on every route
upkeep  (Store, Caller, request) -> result; runs alone in the writer, and never through the inbox
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from attrs import field, frozen

from ctx_runtime import operations
from ctx_runtime.errors import InvalidRequest
from ctx_runtime.model.convert import Json, Strict
from ctx_runtime.model.events import Event

R = TypeVar("R", covariant=True)
H = TypeVar("H", bound=Callable[..., Any])
Kind = Literal["read", "write", "upkeep"]

TEXT_LIMIT = 64 * 1024


@frozen
class Decision(Generic[R]):
    """A write's result may hold stored text only inside whole records: see `receipts`."""

    result: R
    events: Sequence[Event] = ()
    # Keys added to the result's JSON that are about this call, not about the record.
    notices: Json = field(factory=dict)


@frozen
class NoArguments(Strict):
    pass


@frozen
class Operation:
    name: str
    kind: Kind
    handler: Callable[..., Any]
    request: type
    result: Any
    # The name under which the usage report counts calls, if it does.
    counted_as: str | None
    # A read of what the v1 files do not hold.
    needs_index: bool
    # A read that the v1 files can answer, but not in full once there are turns or documents.
    prefers_index: bool
    text_limit: int

    @property
    def summary(self) -> str:
        return (self.handler.__doc__ or "").partition("\n")[0]


_TABLE: dict[str, Operation] = {}


def operation(
    name: str,
    kind: Kind,
    *,
    counted_as: str | None = None,
    needs_index: bool = False,
    prefers_index: bool = False,
    text_limit: int = TEXT_LIMIT,
) -> Callable[[H], H]:
    """Declare a handler. Its annotations give the request class and the result class."""

    def declare(handler: H) -> H:
        hints = get_type_hints(handler)
        result = hints["return"]
        if get_origin(result) is Decision:
            result = get_args(result)[0]
        _TABLE[name] = Operation(
            name, kind, handler, hints["request"], result, counted_as, needs_index, prefers_index, text_limit
        )
        return handler

    return declare


def find(name: str) -> Operation:
    """Imports only the module that the name begins with, when the operation is declared there."""
    noun = name.partition(".")[0]
    if name not in _TABLE and noun in _modules():
        importlib.import_module(f"{operations.__name__}.{noun}")
    if name not in _TABLE and name not in all_operations():
        raise InvalidRequest(f"there is no operation {name[:80]!r}")
    return _TABLE[name]


def all_operations() -> dict[str, Operation]:
    for module in _modules():
        importlib.import_module(f"{operations.__name__}.{module}")
    return dict(sorted(_TABLE.items()))


def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(operations.__path__)]
