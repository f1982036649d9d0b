"""How a retried write gets its answer without being applied twice.

The last line that a request writes carries its result with each record replaced by a reference.
So a line's body still holds the text of one record alone, and erasing that record erases all of it.
"""

from typing import Any

from ctx_runtime.model.convert import to_json
from ctx_runtime.model.events import RECORD_CLASSES
from ctx_runtime.store.index.reader import Reader

# A Note also has a snapshotId, so it is tried before the Snapshot.
_ID_KEYS = {
    "noteId": "note",
    "knowledgeId": "knowledge",
    "deadendId": "deadend",
    "snapshotId": "snapshot",
    "id": "context",
}


def receipt_for(result: Any) -> Any:
    if isinstance(result, list):
        # Lists of text, such as the paths that were refused, must not reach the journal.
        return [receipt_for(item) for item in result if not isinstance(item, str)]
    if not isinstance(result, dict):
        return result
    for key, kind in _ID_KEYS.items():
        if key in result and "revision" in result:
            return {"$record": [kind, result[key]]}
    return {key: receipt_for(value) for key, value in result.items()}


def result_from(store: Reader, receipt: Any) -> Any:
    if isinstance(receipt, list):
        return [result_from(store, item) for item in receipt]
    if not isinstance(receipt, dict):
        return receipt
    if "$record" in receipt:
        kind, record_id = receipt["$record"]
        return to_json(store.find(RECORD_CLASSES[kind], record_id))
    return {key: result_from(store, value) for key, value in receipt.items()}
