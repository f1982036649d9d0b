"""Which operations REST offers, and where."""

import re

from ctx_runtime.api.table import all_operations
from ctx_runtime.model.convert import json_fields
from ctx_runtime.operations.table import Operation

_FOR_THE_USER_ALONE = ("journal", "migration", "exchange", "team")
_NAMES_A_FILE = re.compile(r"(^|_)(file|folder|path|backup)s?$")


def exposed_operations() -> list[Operation]:
    return [operation for operation in all_operations().values() if not _is_withheld(operation)]


def route_of(operation: Operation) -> str:
    return "/v1/" + operation.name.replace(".", "/")


def _is_withheld(operation: Operation) -> bool:
    """The token sits in agents' settings. It must not open a named file, mend a store or pose as a team."""
    return operation.kind == "upkeep" and (
        operation.name.partition(".")[0] in _FOR_THE_USER_ALONE
        or any(_NAMES_A_FILE.search(field.name) for field in json_fields(operation.request))
    )
