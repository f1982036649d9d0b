"""A pin is verified Knowledge of the kind `pin`. The pack holds every one."""

from ctx_runtime.model.memory import Knowledge
from ctx_runtime.store.index.reader import Reader

PIN = "pin"
MOST_PINS = 20


def pins(store: Reader) -> list[Knowledge]:
    """Oldest first."""
    newest_first = store.records(Knowledge, owner=PIN, newest_first=True)
    return [pin for pin in newest_first if pin.status == "verified"][::-1]
