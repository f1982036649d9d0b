"""Make writes idempotent: a retried request gets its first answer, and is not applied again.

The last journal line of a request carries a receipt, which commits atomically with the write. Storing the
whole result there would copy the text of records into a line about another, where erasing them would miss it.
So a receipt is the result with each record replaced by a reference, which is resolved at the retry.
"""

from collections.abc import Iterable
from typing import Any

from attrs import evolve

from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import STREAMS, Event
from ctx_runtime.model.kinds import kind_of_json
from ctx_runtime.store.index.reader import Reader


def receipt_for(result: Any) -> Any:
    if isinstance(result, list):
        # Lists of text, such as the paths that were refused, must not reach the journal.
        return [receipt_for(item) for item in result if not isinstance(item, str)]
    if not isinstance(result, dict):
        return result
    if "revision" in result and (kind := kind_of_json(result)):
        return {"$record": [kind.name, result[kind.id_key]]}
    return {key: receipt_for(value) for key, value in result.items()}


def result_from(store: Reader, receipt: Any) -> Any:
    if isinstance(receipt, list):
        return [result_from(store, item) for item in receipt]
    if not isinstance(receipt, dict):
        return receipt
    if "$record" in receipt:
        kind, record_id = receipt["$record"]
        return to_json(store.unfiltered(record_id, [kind]))
    return {key: result_from(store, value) for key, value in receipt.items()}


def with_receipt(events: Iterable[Event], caller: Caller, receipt: object) -> list[Event]:
    """A request's events in the order of their appending. The last says who asked, and holds the receipt."""
    *others, last = sorted(events, key=lambda event: STREAMS.index(event.stream))
    by = {"channel": caller.channel, "host": caller.host}
    return [*others, evolve(last, body={**last.body, "by": by, "receipt": receipt})]
