"""Conversion between attrs classes and camelCase JSON, for records, requests and results alike.

Reading is strict. By default cattrs would turn `5` into `"5"` and a string into a tuple of characters, which
hides a caller's mistake; here each is an error that names the key.
"""

import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

import attrs
from cattrs import BaseValidationError, Converter, transform_error
from cattrs.errors import ForbiddenExtraKeysError
from cattrs.gen import make_dict_structure_fn_from_attrs, make_dict_unstructure_fn_from_attrs, override

T = TypeVar("T")
Json = dict[str, Any]

# Field metadata. OPTIONAL leaves the key out while it holds its default. UNKNOWN_KEYS marks the
# field that keeps every key the class does not know, so that a rewrite preserves them.
OPTIONAL = {"optional": True}
UNKNOWN_KEYS = {"unknown_keys": True}


class Malformed(ValueError):
    """JSON that does not fit its class. The message names each key at fault."""


class Strict:
    """A base for classes whose JSON may hold no unknown key: in a request, that is a typo."""

    __slots__ = ()

    def warnings(self) -> Iterator[str]:
        """One for each argument that has no effect beside the others. They are the answer's `warning`."""
        yield from ()


def to_json(value: object) -> Any:
    return _converter.unstructure(value)


def from_json(data: object, cls: type[T]) -> T:
    try:
        return _converter.structure(data, cls)
    except (BaseValidationError, TypeError, ValueError) as error:
        faults = (
            fault.rpartition(" @ ") for fault in transform_error(error, path="", format_exception=_explain)
        )
        message = "; ".join(f"{camel_case(where.lstrip('.'))} {what}".strip() for what, _, where in faults)
        raise Malformed(message) from None


def json_key(field: "attrs.Attribute[Any]") -> str:
    return cast(str, field.metadata.get("key") or camel_case(field.name))


def json_fields(cls: type) -> list["attrs.Attribute[Any]"]:
    """The fields that have a key, in written order: the class's own before those it inherits."""
    fields = [
        field for field in attrs.fields(attrs.resolve_types(cls)) if "unknown_keys" not in field.metadata
    ]
    declared = [name for base in cls.__mro__ for name in inspect.get_annotations(base)]
    return sorted(fields, key=lambda field: declared.index(field.name))


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(part[:1].upper() + part[1:] for part in rest)


def _explain(error: BaseException, _expected: object) -> str:
    if isinstance(error, KeyError):
        return "is required"
    if isinstance(error, ForbiddenExtraKeysError):
        return "unknown field " + ", ".join(sorted(map(str, error.extra_fields)))
    return str(error)


def _overrides(cls: type) -> dict[str, Any]:
    return {
        field.name: override(rename=json_key(field), omit_if_default="optional" in field.metadata)
        for field in json_fields(cls)
    }


def _unknown_keys_field(cls: type) -> str | None:
    return next((field.name for field in attrs.fields(cls) if "unknown_keys" in field.metadata), None)


def _make_writer(cls: type) -> Callable[[Any], Json]:
    write: Callable[[Any], Json]
    write = make_dict_unstructure_fn_from_attrs(json_fields(cls), cls, _converter, **_overrides(cls))
    rest = _unknown_keys_field(cls)
    return write if rest is None else lambda value: write(value) | getattr(value, rest)


def _make_reader(cls: type) -> Callable[[Any, Any], Any]:
    fields = json_fields(cls)
    read_known: Callable[[Any, Any], Any] = make_dict_structure_fn_from_attrs(
        fields, cls, _converter, _cattrs_forbid_extra_keys=issubclass(cls, Strict), **_overrides(cls)
    )
    rest, known = _unknown_keys_field(cls), {json_key(field) for field in fields}

    def read(data: Any, _: Any) -> Any:
        if not isinstance(data, dict):
            raise TypeError("must be an object")
        value = read_known(data, cls)
        if rest is None or known.issuperset(data):
            return value
        return attrs.evolve(value, **{rest: {key: data[key] for key in data if key not in known}})

    return read


def _exactly(description: str, *accepted: type) -> Callable[[Any, Any], Any]:
    def read(data: Any, _: Any) -> Any:
        if type(data) not in accepted:
            raise TypeError(f"must be {description}")
        return data

    return read


def _make_choice_reader(cls: Any) -> Callable[[Any, Any], Any]:
    choices = _choices(cls)
    in_lower_case = {choice.lower(): choice for choice in choices if isinstance(choice, str)}

    def read(data: Any, _: Any) -> Any:
        if data in choices:
            return data
        if isinstance(data, str) and data.strip().lower() in in_lower_case:
            return in_lower_case[data.strip().lower()]
        raise ValueError("must be one of " + ", ".join(map(str, choices)))

    return read


def _choices(choice: Any) -> tuple[object, ...]:
    parts = get_args(choice)
    return tuple(value for part in parts for value in _choices(part)) if _is_union(choice) else parts


def _make_list_reader(cls: Any) -> Callable[[Any, Any], Any]:
    item_type = get_args(cls)[0]
    read_item = _converter.get_structure_hook(item_type)

    def read(data: Any, _: Any) -> Any:
        if not isinstance(data, (list, tuple)):
            raise TypeError("must be a list")
        if not data:
            return ()
        try:
            return tuple([read_item(item, item_type) for item in data])
        except TypeError as error:
            raise TypeError(f"has an item that {error}") from None

    return read


def _make_optional_reader(cls: Any) -> Callable[[Any, Any], Any]:
    """cattrs' own looks up the reader of the other type at every call."""
    [present] = (part for part in get_args(cls) if part is not types.NoneType)
    read = _converter.get_structure_hook(present)
    return lambda data, _: None if data is None else read(data, present)


def _is_optional(cls: Any) -> bool:
    return _is_union(cls) and len(get_args(cls)) == 2 and types.NoneType in get_args(cls)


def _is_list(cls: Any) -> bool:
    return get_origin(cls) is tuple and get_args(cls)[-1] is ...


def _is_choice(cls: Any) -> bool:
    return get_origin(cls) is Literal or (_is_union(cls) and all(map(_is_choice, get_args(cls))))


def _is_union(cls: Any) -> bool:
    return get_origin(cls) in (Union, types.UnionType)


def _is_scalar_union(cls: Any) -> bool:
    return _is_union(cls) and set(get_args(cls)) <= {str, int, float, bool, types.NoneType}


_converter = Converter(unstruct_collection_overrides={tuple: list})
_converter.register_unstructure_hook_factory(attrs.has, _make_writer)
_converter.register_structure_hook_factory(attrs.has, _make_reader)
_converter.register_structure_hook_factory(_is_list, _make_list_reader)
_converter.register_structure_hook_factory(_is_optional, _make_optional_reader)
_converter.register_structure_hook_factory(_is_choice, _make_choice_reader)
_converter.register_structure_hook(str, _exactly("text", str))
_converter.register_structure_hook(int, _exactly("a whole number", int))
_converter.register_structure_hook(float, _exactly("a number", int, float))
_converter.register_structure_hook(bool, _exactly("true or false", bool))
# Free-form JSON and scalars are already what they should be; walking them would only cost time.
_converter.register_structure_hook_func(lambda cls: cls == Json, _exactly("an object", dict))
_converter.register_unstructure_hook_func(lambda cls: cls == Json or _is_scalar_union(cls), lambda data: data)
