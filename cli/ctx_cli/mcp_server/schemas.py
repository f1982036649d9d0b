"""The tools as `tools/list` gives them: the schemas of their operations, pruned to save tokens."""

from ctx_cli.mcp_server.tools import Tool
from ctx_runtime.api.table import find
from ctx_runtime.model.convert import Json
from ctx_runtime.model.json_schema import request_schema, result_schema, schema_of


def definition(tool: Tool) -> Json:
    operation = find(tool.operation)
    arguments = _input(request_schema(operation.request), tool, "")
    arguments["properties"]["path"] = {"type": "string"}
    result = _output(schema_of(operation.result, lambda cls: result_schema(cls, _opaque)))
    if "anyOf" in result:
        # MCP needs one object, so it has the keys of every shape that the result may take.
        result = {"properties": {k: v for shape in result["anyOf"] for k, v in shape["properties"].items()}}
    if tool.under:
        root = {"projectRoot": {"type": "string"}} if tool.with_root else {}
        result = {"properties": root | {tool.under: result}}
    reads = operation.kind == "read"
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": arguments,
        "outputSchema": {"type": "object"} | result,
        "annotations": {"readOnlyHint": reads, "destructiveHint": tool.destructive, "openWorldHint": False},
    }


def _input(schema: Json, tool: Tool, name: str) -> Json:
    """Reduce each argument to one plain type, which every model accepts. Nullable becomes optional."""
    schema = schema.get("anyOf", [schema])[0]
    kept = {key: schema[key] for key in ("type", "enum", "items", "properties", "required") if key in schema}
    if "items" in kept:
        kept["items"] = _input(kept["items"], tool, f"{name}[]")
    if "properties" in kept:
        inner = {key: f"{name}.{key}".lstrip(".") for key in kept["properties"]}
        kept["properties"] = {
            key: _input(value, tool, inner[key])
            for key, value in kept["properties"].items()
            if inner[key] not in tool.unlisted
        }
    if name in tool.nullable:
        kept = {"anyOf": [kept, {"type": "null"}]}
    return kept | ({"description": tool.notes[name]} if name in tool.notes else {})


def _output(schema: Json) -> Json:
    """No key is required and no enum is closed: a write may answer `queued`, and releases add keys."""
    if "anyOf" in schema:
        return {"anyOf": [_output(member) for member in schema["anyOf"]]}
    kept = {"type": schema["type"]} if "type" in schema else {}
    if "items" in schema:
        kept["items"] = _output(schema["items"])
    if "properties" in schema:
        kept["properties"] = {key: _output(value) for key, value in schema["properties"].items()}
    return kept


def _opaque(_: type) -> Json:
    """Some hosts show output schemas to the model, and a whole Manifest's takes thousands of tokens."""
    return {"type": "object"}
