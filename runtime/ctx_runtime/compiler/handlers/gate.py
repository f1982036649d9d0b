"""The operation behind `ctx search --why-not`."""

from attrs import field, frozen

from ctx_runtime.compiler.why_not import GateReport, gate_report
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Strict
from ctx_runtime.model.record import not_blank
from ctx_runtime.operations.table import operation
from ctx_runtime.store.index.reader import Reader


@frozen(kw_only=True)
class AskGate(Strict):
    query: str = field(validator=not_blank)
    # The host's id of the conversation in which it would be typed. By default, or as `current`, the caller's.
    session: str | None = field(default=None, validator=not_blank)


@operation("search.gate", "read", prefers_index=True, text_limit=256 * 1024)
def why_not(store: Reader, caller: Caller, request: AskGate) -> GateReport:
    """Show what the prompt hook would give for a text, and why each near candidate passes or does not."""
    session = caller.session if request.session in (None, "current") else request.session
    return gate_report(store, caller, request.query, session)
