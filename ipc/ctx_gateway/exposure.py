"""Which operations the gateway exposes, and at which routes."""

import re

from ctx_runtime.api.table import all_operations
from ctx_runtime.model.convert import json_fields
from ctx_runtime.operations.table import Operation

_COMMAND_LINE_ONLY = ("journal", "migration", "exchange", "team")
_FILE_ARGUMENT = re.compile(r"(^|_)(file|folder|path|backup)s?$")


def exposed_operations() -> list[Operation]:
    return [operation for operation in all_operations().values() if not _is_withheld(operation)]


def route_of(operation: Operation) -> str:
    return "/v1/" + operation.name.replace(".", "/")


def _is_withheld(operation: Operation) -> bool:
    """Agents hold the token, so it must not open an arbitrary file, repair a store or act for a team."""
    return operation.kind == "maintenance" and (
        operation.name.partition(".")[0] in _COMMAND_LINE_ONLY
        or any(_FILE_ARGUMENT.search(field.name) for field in json_fields(operation.request))
    )
