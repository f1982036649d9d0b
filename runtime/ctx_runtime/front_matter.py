"""Markdown with a YAML header, as people write it."""

import io
import json
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.representer import SafeRepresenter

_OPENING = re.compile(r"\s*?^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)


class _TimesAsText(SafeConstructor):
    pass


class _Exact(SafeRepresenter):
    def represent_str(self, data: str) -> Any:
        # In any other style, some line separators are read back as spaces.
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Exact.add_representer(str, _Exact.represent_str)
_TimesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def split(text: str) -> tuple[str | None, str]:
    """The header, if there is a whole one, and the body."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not (opening and closing):
        return None, text
    return text[opening.end() : closing.start()], text[closing.end() :]


def read(text: str) -> tuple[dict[str, Any], str]:
    """The header's fields as JSON values, and the body. A ValueError gives the fault and quotes no text."""
    header, body = split(text)
    if header is None:
        if _OPENING.match(text):
            raise ValueError("its front matter has no closing ---")
        return {}, body
    try:
        # A few aliases can stand for gigabytes.
        if "*" in header and any(isinstance(event, AliasEvent) for event in _yaml().parse(header)):
            raise ValueError
        fields = json.loads(json.dumps(_yaml().load(header), allow_nan=False))
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 2}" if mark else ""
        raise ValueError(f"its front matter is not valid YAML{where}") from None
    except (ValueError, TypeError, RecursionError):
        raise ValueError("its front matter may hold only plain text, numbers and lists") from None
    if not isinstance(fields, dict | None):
        raise ValueError("its front matter is not a set of `key: value` lines")
    return fields or {}, body


def write(fields: dict[str, Any], body: str) -> str:
    yaml, header = _yaml(), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 1 << 20
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(fields, header)
    return f"---\n{header.getvalue()}---\n\n{body}\n"


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Representer = _TimesAsText, _Exact
    return yaml
