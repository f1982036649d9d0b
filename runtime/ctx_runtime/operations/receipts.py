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
from ctx_runtime.model.kinds import WITHHELD, kind_of_json, withheld
from ctx_runtime.model.memory import Memory
from ctx_runtime.model.provenance import PERSONAL_CHANNELS
from ctx_runtime.store.index.reader import Reader


def receipt_for(result: Any) -> Any:
    if isinstance(result, list):
        # Lists of text, such as the paths that were refused, must not reach the journal.
        return [receipt_for(item) for item in result if not isinstance(item, str)]
    if not isinstance(result, dict):
        return result
    if "revision" in result and (kind := kind_of_json(result)):
        if result.get(kind.text_key) == WITHHELD:
            # It has no text to erase, and a reference would give the retry what the first answer did not.
            return result
        return {"$record": [kind.name, result[kind.id_key]]}
    return {key: receipt_for(value) for key, value in result.items()}


def result_from(store: Reader, caller: Caller, receipt: Any) -> Any:
    """Records come as they are now, so one that has become secret since is for a person alone."""
    if isinstance(receipt, list):
        return [result_from(store, caller, item) for item in receipt]
    if not isinstance(receipt, dict):
        return receipt
    if "$record" in receipt:
        kind, record_id = receipt["$record"]
        record = store.unfiltered(record_id, [kind])
        is_secret = isinstance(record, Memory) and not record.may_go("injection")
        return to_json(withheld(record) if is_secret and caller.channel not in PERSONAL_CHANNELS else record)
    return {key: result_from(store, caller, value) for key, value in receipt.items()}


def with_receipt(events: Iterable[Event], caller: Caller, receipt: object) -> list[Event]:
    """A request's events in the order of their appending. The last says who asked, and holds the receipt."""
    *others, last = sorted(events, key=lambda event: STREAMS.index(event.stream))
    by = {"channel": caller.channel, "host": caller.host}
    return [*others, evolve(last, body={**last.body, "by": by, "receipt": receipt})]
