"""From the bytes of a request, however malformed, to its envelope."""

import json
from typing import Any

from attrs import field, frozen

from ctx_runtime.errors import InvalidRequest
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, from_json
from ctx_runtime.operations.requests import DEPTH_LIMIT, Origin, Request, prepare


@frozen(kw_only=True)
class Envelope:
    id: str
    op: str
    args: Json = field(factory=dict)
    origin: Origin

    def request(self, caller: Caller | None = None) -> Request:
        return prepare(self.id, self.op, self.args, caller or self.origin.caller())


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InvalidRequest(f"the request is nested more than {DEPTH_LIMIT} deep") from None
    except ValueError as error:
        raise InvalidRequest(f"the request is not JSON: {error}") from None


def envelope_of(message: object) -> Envelope:
    try:
        return from_json(message, Envelope)
    except ValueError as fault:
        raise InvalidRequest(f"the request is malformed: {str(fault)[:500]}") from None
