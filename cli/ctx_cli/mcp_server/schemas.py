"""JSON Schemas of the tools, read from the request and result classes of their operations."""

import types
from collections.abc import Iterable
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from ctx_cli.mcp_server.tools import Tool
from ctx_runtime.model.convert import Json, json_fields, json_key
from ctx_runtime.operations.table import find

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}
# Some hosts show output schemas to the model, and a whole Manifest's would take thousands of tokens.
_OUTPUT_DEPTH = 1


def definition(tool: Tool) -> Json:
    """The tool as `tools/list` gives it."""
    operation = find(tool.operation)
    arguments = _input_object(operation.request, tool, "")
    arguments["properties"]["path"] = {"type": "string"}
    result = _output(operation.result, _OUTPUT_DEPTH)
    if tool.under:
        root = {"projectRoot": {"type": "string"}} if tool.with_root else {}
        result = {"type": "object", "properties": root | {tool.under: result}}
    reads = operation.kind == "read"
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": arguments,
        "outputSchema": result | {"type": "object"},
        "annotations": {"readOnlyHint": reads, "destructiveHint": False, "openWorldHint": False},
    }


def _input_object(cls: type, tool: Tool, prefix: str) -> Json:
    properties, required = {}, []
    for field in json_fields(cls):
        key = json_key(field)
        if (name := prefix + key) in tool.unlisted:
            continue
        schema = _input(field.type, tool, f"{name}.")
        if name in tool.nullable:
            schema = {"anyOf": [schema, {"type": "null"}]}
        properties[key] = schema | ({"description": tool.notes[name]} if name in tool.notes else {})
        if field.default is attrs.NOTHING:
            required.append(key)
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _input(annotation: Any, tool: Tool, prefix: str) -> Json:
    """One plain type each, which every model's function calling takes. What may be None may be left out."""
    [kind] = [member for member in _members(annotation) if member is not types.NoneType]
    if attrs.has(kind):
        return _input_object(kind, tool, prefix)
    if get_origin(kind) is Literal:
        return {"type": _SCALARS[type(get_args(kind)[0])], "enum": list(get_args(kind))}
    if get_origin(kind) is tuple:
        return {"type": "array", "items": _input(get_args(kind)[0], tool, prefix)}
    return {"type": _SCALARS.get(kind, "object")}


def _output(annotation: Any, depth: int) -> Json:
    """No key is required and no choice is closed: a write may answer `queued`, and releases add keys."""
    members = _members(annotation)
    names = list(dict.fromkeys(name for member in members for name in _type_names(member)))
    if not names or Any in members:
        return {}
    schema: Json = {"type": names[0] if len(names) == 1 else names}
    kind, *others = [member for member in members if member is not types.NoneType] or [None]
    if depth and not others and attrs.has(kind):
        schema["properties"] = {
            json_key(field): _output(field.type, depth - 1) for field in json_fields(kind)
        }
    elif not others and get_origin(kind) is tuple:
        schema["items"] = _output(get_args(kind)[0], depth)
    return schema


def _type_names(kind: Any) -> Iterable[str]:
    if get_origin(kind) is Literal:
        return (_SCALARS[type(choice)] for choice in get_args(kind))
    return ["array" if get_origin(kind) in (tuple, list) else _SCALARS.get(kind, "object")]


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, types.UnionType) else (annotation,)
