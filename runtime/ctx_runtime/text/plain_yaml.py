"""Load and dump the YAML of front matter, limited to the values that JSON can hold."""

import io
import json
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.representer import SafeRepresenter


class _TimesAsText(SafeConstructor):
    pass


class _Exact(SafeRepresenter):
    def represent_str(self, data: str) -> Any:
        # In any other style, some line separators are read back as spaces.
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


class _InBlocks(_Exact):
    def represent_str(self, data: str) -> Any:
        if "\n" in data and data.replace("\n", "").isprintable():
            return self.represent_scalar("tag:yaml.org,2002:str", data, "|")
        return super().represent_str(data)


_Exact.add_representer(str, _Exact.represent_str)
_InBlocks.add_representer(str, _InBlocks.represent_str)
_TimesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def load(header: str) -> Any:
    """A ValueError gives the fault and quotes no text."""
    try:
        # A few aliases can stand for gigabytes.
        if "*" in header and any(isinstance(event, AliasEvent) for event in _yaml().parse(header)):
            raise ValueError
        return json.loads(json.dumps(_yaml().load(header), allow_nan=False))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""
        raise ValueError(f"its front matter is not valid YAML{where}") from None
    except (ValueError, TypeError, RecursionError):
        raise ValueError("its front matter may hold only plain text, numbers and lists") from None


def dump(fields: dict[str, Any], *, blocks: bool = False) -> str:
    """With `blocks`, a text of several lines keeps its lines, so that a diff of it can be read."""
    yaml, header = _yaml(), io.StringIO()
    yaml.Representer = _InBlocks if blocks else _Exact
    yaml.default_flow_style, yaml.width = False, 1 << 20
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(fields, header)
    return header.getvalue()


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _TimesAsText
    return yaml
