"""The `@operation` decorator and the table that it fills. Every client is a view of this table.

A handler takes the store, the Caller and a typed request. There are three kinds:

    read           Gets a Reader. Any events that it returns only trace the read: the service
                   writes them without making the caller wait, and the fallback drops them.
    write          Gets a Reader, and returns its result with the events to append. It changes
                   nothing itself, so it can be batched, rolled back or queued in the inbox.
    maintenance    Gets the Store itself. It runs alone in the writer, never through the inbox.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from attrs import field, frozen

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, Strict
from ctx_runtime.model.events import Event

R = TypeVar("R", covariant=True)
H = TypeVar("H", bound=Callable[..., Any])
Kind = Literal["read", "write", "maintenance"]

TEXT_LIMIT = 64 * 1024


@frozen
class HandlerResult(Generic[R]):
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


DECLARED: dict[str, Operation] = {}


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
        if get_origin(result) is HandlerResult:
            result = get_args(result)[0]
        DECLARED[name] = Operation(
            name, kind, handler, hints["request"], result, counted_as, needs_index, prefers_index, text_limit
        )
        return handler

    return declare


@frozen
class Request:
    id: str
    operation: Operation
    caller: Caller
    arguments: object

    @property
    def is_hook(self) -> bool:
        """The proxy asks for a hook's text too, on a channel of its own."""
        return self.caller.channel == "hook" or self.operation.name.startswith("hook.")
