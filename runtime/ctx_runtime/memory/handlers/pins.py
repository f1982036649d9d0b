"""Add, list and remove pins: constraints that go into every Context Pack."""

from attrs import field, frozen

from ctx_runtime.base.errors import InvalidRequest, NotFound
from ctx_runtime.base.settings import PACK_BUDGET
from ctx_runtime.memory.access import Memories
from ctx_runtime.memory.drafts import NewMemory, save_knowledge
from ctx_runtime.memory.handlers.learn import Govern, govern
from ctx_runtime.memory.rules import MOST_PINS, PIN, pins
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, Strict
from ctx_runtime.model.memory import Knowledge, Memory
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.table import HandlerResult, NoArguments, operation
from ctx_runtime.store.index.reader import Reader
from ctx_runtime.text.secrets import looks_secret
from ctx_runtime.text.strings import chars

# What a pack needs besides its pins' own words: headings, bullets, the task's title and a frame.
_PACK_OVERHEAD = 300


@frozen(kw_only=True)
class AddPin(Strict):
    statement: str = field(validator=not_blank)


@frozen(kw_only=True)
class RemovePin(Strict):
    id: str


@operation("pin.add", "write")
def add_pin(store: Reader, caller: Caller, request: AddPin) -> HandlerResult[Memory]:
    """Keep a constraint in every Context Pack. Pinning the same words again changes nothing."""
    pinned = _pinned(store, caller)
    if same := [pin for pin in pinned if pin.statement == request.statement.strip()]:
        return HandlerResult(same[0])
    if len(pinned) >= MOST_PINS:
        raise InvalidRequest(
            f"there are {MOST_PINS} pins, which is the most; drop one with `ctx pin remove ID`"
        )
    saved = save_knowledge(store, caller, NewMemory(), request.statement, verified=True, kind=PIN)
    return HandlerResult(saved.result, saved.events, _warning(store, [*pinned, saved.result]))


@operation("pin.list", "read")
def list_pins(store: Reader, caller: Caller, request: NoArguments) -> tuple[Knowledge, ...]:
    """List the pins, oldest first."""
    return tuple(_pinned(store, caller))


@operation("pin.remove", "write")
def remove_pin(store: Reader, caller: Caller, request: RemovePin) -> HandlerResult[Memory]:
    """Retire a pin. Its record stays, as deprecated Knowledge."""
    pin = store.unfiltered(request.id, [Knowledge.KIND])
    if pin is None or pin.kind != PIN:
        raise NotFound(f"there is no pin {request.id!r}; `ctx pin list` lists them")
    return govern(store, caller, Govern(kind="knowledge", id=pin.key, transition="retire", reason="unpinned"))


def _warning(store: Reader, pinned: list[Memory]) -> Json:
    needed, budget = _PACK_OVERHEAD + sum(chars(pin.text) for pin in pinned), store.settings[PACK_BUDGET]
    if looks_secret(pinned[-1].text):
        return {"warning": "this looks like a secret, and every pack will hold it"}
    if needed > budget:
        return {"warning": f"the longest pins will be cut; raise {PACK_BUDGET.key} from {budget} to {needed}"}
    return {}


def _pinned(store: Reader, caller: Caller) -> list[Knowledge]:
    return pins(Memories(store, caller).for_lookup(["verified"]))
