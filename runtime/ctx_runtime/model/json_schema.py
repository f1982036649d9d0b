"""JSON Schemas of what `convert.py` reads and writes."""

import inspect
import types
from collections.abc import Callable
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from ctx_runtime.model.convert import Json, Strict, json_fields, json_key

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}

# How a class inside another is described: in place, or by a reference.
Nested = Callable[[type], Json]


def request_schema(cls: type) -> Json:
    """What may be sent, with every class in place."""
    properties = {}
    for field in json_fields(cls):
        properties[json_key(field)] = schema_of(field.type, request_schema)
        if isinstance(field.default, str | int | float):
            properties[json_key(field)]["default"] = field.default
    required = [json_key(field) for field in json_fields(cls) if field.default is attrs.NOTHING]
    closed = {"additionalProperties": False} if issubclass(cls, Strict) else {}
    return _object(cls, properties, required) | closed


def result_schema(cls: type, nested: Nested) -> Json:
    """What is written. Other keys are allowed, since releases add them."""
    properties = {json_key(field): schema_of(field.type, nested) for field in json_fields(cls)}
    required = [json_key(field) for field in json_fields(cls) if "optional" not in field.metadata]
    return _object(cls, properties, required)


def schema_of(annotation: Any, nested: Nested) -> Json:
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, types.UnionType):
        return {"anyOf": [schema_of(member, nested) for member in parts]}
    if origin is Literal:
        return {"type": _SCALARS[type(parts[0])], "enum": list(parts)}
    if origin in _SCALARS:
        return {"type": _SCALARS[origin]}
    if attrs.has(origin):
        return nested(origin)
    if origin is tuple and parts and parts[-1] is not ...:
        return {"type": "array", "prefixItems": [schema_of(part, nested) for part in parts]}
    if isinstance(origin, type) and hasattr(origin, "keys"):
        values = schema_of(parts[1], nested) if parts else {}
        return {"type": "object"} | ({"additionalProperties": values} if values else {})
    if isinstance(origin, type) and hasattr(origin, "__iter__"):
        return {"type": "array", "items": schema_of(parts[0], nested) if parts else {}}
    return {}


def _object(cls: type, properties: Json, required: list[str]) -> Json:
    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema | ({"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {})
