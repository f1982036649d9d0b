"""Look up and replace values in parsed configuration, by a path of keys and list indexes."""

from typing import Any, Final

KeyPath = tuple[str | int, ...]

ABSENT: Final[Any] = object()


def lookup(data: Any, path: KeyPath) -> Any:
    """Return the value at `path`, or `ABSENT`."""
    for step in path:
        if isinstance(step, int):
            if not isinstance(data, list) or step >= len(data):
                return ABSENT
        elif not isinstance(data, dict) or step not in data:
            return ABSENT
        data = data[step]
    return data


def nest(path: KeyPath, value: Any) -> Any:
    """Wrap `value` in the containers that `path` passes through."""
    for step in reversed(path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def replaced(data: Any, path: KeyPath, value: Any) -> Any:
    """Return a copy with `value` at `path`. `ABSENT` removes; the index after a list's end appends."""
    if not path:
        return value
    if data is ABSENT or data is None:
        return nest(path, value)
    step = path[0]
    child = replaced(lookup(data, (step,)), path[1:], value)
    if isinstance(step, int):
        return [*data[:step], *([] if child is ABSENT else [child]), *data[step + 1 :]]
    return {key: item for key, item in {**data, step: child}.items() if item is not ABSENT}


def is_empty(value: Any) -> bool:
    return value is None or value == {} or value == []


def dotted(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1
