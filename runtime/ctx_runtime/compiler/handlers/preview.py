"""The operation behind `ctx context next`."""

from attrs import evolve, frozen

from ctx_runtime.compiler.injection import reply
from ctx_runtime.compiler.injection_log import InjectionLog
from ctx_runtime.compiler.sources import HookCall
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.conversation import GivenItem, HostEvent
from ctx_runtime.operations.table import NoArguments, operation
from ctx_runtime.store.index.reader import Reader


@frozen
class NextStart:
    text: str
    items: tuple[GivenItem, ...]


@operation("context.next", "read", prefers_index=True)
def next_start(store: Reader, caller: Caller, request: NoArguments) -> NextStart:
    """Show what the next conversation would be given as it starts. Nothing is recorded or counted."""
    newcomer = evolve(caller, session=None, channel="hook")
    return NextStart(
        *reply(HookCall(store, newcomer, HostEvent(source="startup"), "start", InjectionLog(None)))
    )
