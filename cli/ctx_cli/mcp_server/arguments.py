"""Give a tool's arguments the types that its schema asks for.

Some hosts and models send every argument as a string: "5", "true", or a list as JSON text. A value that
cannot be read as its type is passed on unchanged, so that the operation refuses it in its own words.
"""

import json
from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def typed(value: Any, schema: dict[str, Any]) -> Any:
    kind = schema.get("type")
    if isinstance(value, str) and kind in _TYPES:
        value = _parsed(value, kind)
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        return {key: typed(item, properties.get(key, {})) for key, item in value.items()}
    return value


def _parsed(text: str, kind: str) -> Any:
    """None stands for an argument that was meant to be left out."""
    bare = text.strip()
    if bare in ("", "null", "None"):
        return None
    if kind == "array" and not (bare.startswith("[") and bare.endswith("]")):
        return [text]
    try:
        value = json.loads(bare.lower() if kind == "boolean" else bare)
    except (ValueError, RecursionError):
        return text
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) in _TYPES[kind] else text
