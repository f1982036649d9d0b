"""Parse and validate an incoming request. Whatever is wrong with it is reported as InvalidRequest.

The service, the inbox and the in-process route share this, so a request is checked alike on every route.
"""

import json
import math
import re
from itertools import islice
from typing import Any

from attrs import field, frozen

from ctx_runtime.api.requests import DEPTH_LIMIT, LIST_LIMIT, Origin, prepare
from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.model.caller import Caller
from ctx_runtime.model.convert import Json, from_json
from ctx_runtime.operations.table import Request

# Parsed, 16 MiB of `[],` takes 400 MB. So the values in a large message are counted before it is parsed.
_VALUE_LIMIT = 500_000
_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{,]', re.DOTALL)


@frozen(kw_only=True)
class Envelope:
    id: str
    op: str
    args: Json = field(factory=dict)
    origin: Origin

    def request(self, caller: Caller | None = None) -> Request:
        return prepare(self.id, self.op, self.args, caller or self.origin.caller())


def parse_json(text: str) -> Any:
    if len(text) > _VALUE_LIMIT and any(islice(_VALUE.finditer(text), _VALUE_LIMIT, None)):
        raise InvalidRequest(f"the request has too many values; a list's limit is {LIST_LIMIT:,} items")
    try:
        return _decoder.decode(text)
    except RecursionError:
        raise InvalidRequest(f"the request is nested more than {DEPTH_LIMIT} deep") from None
    except ValueError as error:
        raise InvalidRequest(f"the request is not JSON: {error}") from None


def envelope_of(message: object) -> Envelope:
    try:
        return from_json(message, Envelope)
    except ValueError as error:
        raise InvalidRequest(f"the request is malformed: {str(error)[:500]}") from None


def finite(text: str) -> float:
    """A `parse_float` for `json` that rejects NaN and infinity, which JSON cannot represent."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


_decoder = json.JSONDecoder(parse_float=finite, parse_constant=finite)
